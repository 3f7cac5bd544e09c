"""Each customer's three strongest reasons: the inputs with the largest Shapley values, in words."""

import numpy as np
import polars as pl

from pipeline.arrays import Floats
from pipeline.models.phrases import heading, phrase, rounded
from pipeline.models.predictor import Predictor
from pipeline.models.scorer import Scorer
from pipeline.models.shapley import Shapley

REASONS = ("reason_1", "reason_2", "reason_3")
HEADING = "__heading"
"""The first reason without the customer's own figure, for counting."""
NO_REASON = "Nothing stands out; the risk is close to or below the usual one"
_NEGLIGIBLE = 1e-6


class Reasons:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._shapleys: dict[Scorer, Shapley] = {}

    def of(self, predicted: pl.DataFrame) -> pl.DataFrame:
        """REASONS and HEADING, row for row. Only what raises the risk is a reason, so some may be blank."""
        places, worded = [], []
        for scorer, rows, frame in self._predictor.by_card(predicted):
            if scorer not in self._shapleys:
                self._shapleys[scorer] = Shapley(scorer)
            inputs = scorer.inputs(frame)
            worded.append(_word(scorer, inputs, self._shapleys[scorer].values(inputs)))
            places.append(np.arange(predicted.height)[rows])
        return pl.concat(worded)[np.argsort(np.concatenate(places))]


def _word(scorer: Scorer, inputs: pl.DataFrame, values: dict[str, Floats]) -> pl.DataFrame:
    rows = np.arange(inputs.height)
    # Column 0 stands for "no further reason", and wins once only negligible values are left.
    matrix = np.column_stack([np.full(inputs.height, _NEGLIGIBLE), *values.values()])
    chosen = np.empty((len(REASONS), inputs.height), dtype=np.intp)
    for strongest in chosen:
        strongest[:] = matrix.argmax(axis=1)
        matrix[rows, strongest] = 0.0
        matrix[:, 0] = _NEGLIGIBLE

    phrases = [pl.DataFrame({"text": [None], HEADING: ["Nothing stands out"]}, schema_overrides={"text": pl.String})]
    phrase_of, count = np.zeros_like(chosen), 1
    for position, name in enumerate(values, start=1):
        ranks, customers = np.nonzero(chosen == position)
        if len(customers):
            # Each distinct value is worded once.
            shown = rounded(inputs[name].gather(customers))
            _, first, which = np.unique(shown.to_physical().to_numpy(), return_index=True, return_inverse=True)
            distinct = shown.gather(first)
            phrases.append(
                pl.DataFrame({"text": phrase(scorer.card, distinct), HEADING: heading(scorer.card, distinct)})
            )
            phrase_of[ranks, customers] = count + which
            count += len(first)
    book = pl.concat(phrases, rechunk=True)
    texts = [book["text"].gather(index).alias(name) for name, index in zip(REASONS, phrase_of, strict=True)]
    return pl.DataFrame([texts[0].fill_null(NO_REASON), *texts[1:], book[HEADING].gather(phrase_of[0])])
