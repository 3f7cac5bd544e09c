"""Linear models as scorecards: the design matrix, and plain logistic and least-squares fits."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

from pipeline.core.arrays import Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.frames import Arrays
from pipeline.models.bins import slots
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import level_axis
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.scorecard import Lookup, Scorecard, Slope
from pipeline.models.scorer import Scorer, probability, slope_values

CHECKED_ROWS = 500


def linear_terms(frame: pl.DataFrame, inputs: Sequence[str]) -> list[Slope | Lookup]:
    """A unit slope for each number, with blanks at its median, and a flag for each level that occurs."""
    terms: list[Slope | Lookup] = []
    for name in sorted(inputs):
        if isinstance(frame[name].dtype, pl.Enum):
            axis = level_axis(frame[name])
            flags = np.eye(axis.size)[np.unique(slots(axis, frame))]
            terms += [Lookup(axes=(axis,), values=flag) for flag in flags.tolist() if len(flags) > 1]
        elif frame[name].drop_nulls().n_unique() > 1:
            terms.append(Slope(input=name, per_unit=(1.0,), fill=frame[name].median()))
    return terms


def design_matrix(frame: pl.DataFrame, terms: Sequence[Slope | Lookup]) -> Floats:
    """A column for each of `linear_terms`, or one of zeros if there are none."""
    slots_of = cache(lambda axis: slots(axis, frame))
    columns = [
        slope_values(term, Arrays(frame)) if isinstance(term, Slope) else np.take(term.values, slots_of(term.axes[0]))
        for term in terms
    ]
    return np.array(columns or [np.zeros(frame.height)]).T


def base_log_odds(frame: pl.DataFrame) -> float:
    """Of leaving, for a customer of whom nothing is known. Finite even if nobody left."""
    left, weights = frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy()
    return float(np.log((weights @ left + 0.5) / (weights @ ~left + 0.5)))


def evidence_weights(frame: pl.DataFrame) -> Floats:
    """The weights, rescaled so that a row standing for ten customers is not taken for ten observations of churn."""
    weights = frame[WEIGHT].to_numpy()
    misses = (frame[LEFT].to_numpy() - probability(np.array(base_log_odds(frame)))) ** 2
    return np.asarray(independent_share(frame) * weights * (weights @ misses / (weights**2 @ misses)))


def fit_logistic(frame: pl.DataFrame, inputs: Sequence[str]) -> Scorecard:
    """On standardised inputs, with C = 1."""
    if frame[LEFT].n_unique() < 2:
        return assemble(frame, base_log_odds(frame))
    return _fit(LogisticRegression(max_iter=1000), frame, inputs, LEFT)


def fit_least_squares(frame: pl.DataFrame, inputs: Sequence[str], target: str) -> Scorecard:
    return _fit(LinearRegression(), frame, inputs, target)


def checked(card: Scorecard, frame: pl.DataFrame, expected: Floats) -> Scorecard:
    """The card, once it has given the estimator's own scores for the frame's first rows."""
    # An input far from zero makes a large term that the intercept cancels, at the cost of some digits.
    cancelled = sum(abs(mean * slope.per_unit[0]) for slope, mean in zip(card.slopes, card.slope_means, strict=True))
    tolerance = 1e-6 * (1 + expected.std()) + 1e-13 * cancelled
    if not np.allclose(Scorer(card).score(frame.head(len(expected))), expected, atol=tolerance):
        raise RuntimeError("The scorecard does not reproduce the model that scikit-learn fitted.")
    return card


def _fit(
    model: LinearRegression | LogisticRegression, frame: pl.DataFrame, inputs: Sequence[str], target: str
) -> Scorecard:
    terms, weights = linear_terms(frame, inputs), frame[WEIGHT].to_numpy()
    scaler = StandardScaler(copy=False)
    matrix = scaler.fit_transform(design_matrix(frame, terms), sample_weight=weights)
    model.fit(matrix, frame[target].to_numpy(), weights / weights.mean())
    rates = model.coef_.ravel() / scaler.scale_
    fitted = list(zip(terms, rates.tolist(), strict=False))
    card = assemble(
        frame,
        (model.intercept_ - rates @ scaler.mean_).item(),
        slopes=[term.model_copy(update={"per_unit": (rate,)}) for term, rate in fitted if isinstance(term, Slope)],
        lookups=[
            Lookup(axes=term.axes, values=np.multiply(term.values, rate).tolist())
            for term, rate in fitted
            if isinstance(term, Lookup)
        ],
    )
    return checked(card, frame, getattr(model, "decision_function", model.predict)(matrix[:CHECKED_ROWS]))
