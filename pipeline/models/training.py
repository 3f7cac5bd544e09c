"""Fits everything that a model holds, from a clean history."""

from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date

import polars as pl

from config.settings import Settings
from pipeline.core.columns import EXPECTED_BILL, FOLD, KEY, LEFT, OFFER, RISK, ROW, WEIGHT
from pipeline.core.frames import Arrays
from pipeline.core.keys import draw
from pipeline.core.record import Estimate
from pipeline.features.history import History
from pipeline.features.past.outcomes import churn_rate
from pipeline.features.profiling.learning import LEAST_BILLS
from pipeline.features.schema import AS_OF, GROUP
from pipeline.models.baseline import main_inputs, measure_baseline
from pipeline.models.fitting.bills import SEARCHED, BillFit, fit_bills
from pipeline.models.fitting.churn import CHURN_STEPS, ChurnFit, Progress, fit_churn
from pipeline.models.fitting.executors import IN_PROCESS, on_one_thread
from pipeline.models.fitting.risk_bands import with_risk_bands
from pipeline.models.fitting.validation import Validation, cross_validate
from pipeline.models.model import Model
from pipeline.models.predictor import Predictor, row_identity, with_bill_filled
from pipeline.models.scorer import Scorer
from pipeline.models.segments import find_segments
from pipeline.models.survival import Survival, fit_survival

TRAINING_STEPS = CHURN_STEPS + 2
MOST_EXPERIMENT_ROWS = 100_000
_UNMEASURED = Estimate(value=0.5, low=0.0, high=1.0)


@dataclass(frozen=True)
class Fitted:
    """Like `Trained`, before cross-validation: the model has no id, fold cards or baseline, and gives no reasons."""

    model: Model
    frame: pl.DataFrame
    inputs: pl.DataFrame
    churn: ChurnFit
    bills: BillFit | None
    survival: Survival | None


@dataclass(frozen=True)
class Trained:
    model: Model
    frame: pl.DataFrame
    """The rows that the churn model was fitted on, missing bills filled in."""
    inputs: pl.DataFrame
    """The same rows as they were cleaned, with ROW, FOLD and out-of-fold RISK, and no id."""
    churn: Validation
    bills: BillFit | None
    survival: Survival | None
    experiment: pl.DataFrame | None = None
    """Where `columns.offer` is set: clean rows, treated or not, with KEY, LEFT, OFFER and their RISK with no offer."""

    @property
    def groups(self) -> pl.DataFrame:
        """The protected columns of the rows of `frame`, as String."""
        return self.frame.select(pl.selectors.starts_with(GROUP)).rename(lambda name: name.removeprefix(GROUP))


def fit_model(history: History, settings: Settings, as_of: date, progress: Progress, executor: Executor) -> Fitted:
    """All that scoring other customers takes."""
    cleaning, horizon_days = history.cleaning, settings.model.horizon_days
    rows = history.frame.with_columns(pl.Series(ROW, row_identity(Arrays(history.frame), cleaning, history.has_ids)))
    if not history.has_ids and not history.dated:
        # Identical rows may be one customer, so they share a fold.
        rows = rows.with_columns(pl.col(ROW).alias(KEY)).sort(KEY, LEFT)

    progress("Fitting bills")
    has_bills = cleaning.bill is not None and history.bill_frame[cleaning.bill].count() >= LEAST_BILLS
    bills = fit_bills(history.bill_frame, cleaning, settings.model.bill, executor) if has_bills else None
    expected = [pl.Series(EXPECTED_BILL, Scorer(bills.model.card).score(rows))] if bills else []
    frame = with_bill_filled(rows.with_columns(expected), cleaning)
    prices = bills.model.card if bills and bills.model.kind == SEARCHED else None
    segments = executor.submit(on_one_thread, find_segments, frame, cleaning)
    churn = fit_churn(frame, cleaning, settings.model.churn, progress, prices, executor)
    survival = fit_survival(frame, cleaning, segments.result(), horizon_days)
    model = Model(
        id="",
        trained_on=as_of,
        origin=history.name,
        horizon_days=horizon_days,
        has_ids=history.has_ids,
        history_rows=frame[KEY].n_unique() if history.dated else frame.height,
        churn_rate=churn_rate(frame),
        cleaning=cleaning,
        churn_kind=churn.recipe.kind,
        churn=churn.card,
        fold_cards=(),
        baseline=_UNMEASURED,
        bills=bills.model if bills else None,
        segments=survival.segments if survival else segments.result(),
        remaining_months=survival.months if survival else None,
        period_known=history.period_known,
    )
    inputs = rows.select(KEY, ROW, LEFT, WEIGHT, *(rows[one.name] for one in cleaning.columns))
    inputs = inputs.with_columns(rows[AS_OF]) if history.dated else inputs
    return Fitted(model, frame, inputs, churn, bills, survival)


def train_model(
    history: History, settings: Settings, as_of: date, progress: Progress, executor: Executor = IN_PROCESS
) -> Trained:
    """The fitted model with its fold cards, its baseline and the figures behind its reasons."""
    fitted = fit_model(history, settings, as_of, progress, executor)
    frame, cleaning = fitted.frame, history.cleaning

    progress("Cross-validating")
    churn = cross_validate(frame, fitted.churn, executor)
    baseline, judged_from = measure_baseline(frame, churn, executor)
    card, *fold_cards = with_risk_bands([fitted.model.churn, *churn.fold_cards], frame, cleaning)
    measured = {
        "churn": card,
        "fold_cards": tuple(fold_cards),
        "baseline": baseline,
        "judged_from": judged_from,
        "rests_on": main_inputs(frame, churn, cleaning.churn_inputs, baseline),
    }
    model = fitted.model.model_copy(update=measured).named()
    inputs = fitted.inputs.with_columns(pl.Series(FOLD, churn.folds, pl.Int8), pl.Series(RISK, churn.held_out))
    experiment = _experiment(model, inputs, history.treated)
    return Trained(model, frame, inputs, churn, fitted.bills, fitted.survival, experiment)


def _experiment(model: Model, untreated: pl.DataFrame, treated: pl.DataFrame) -> pl.DataFrame | None:
    """No risk comes from a model that saw the row. OFFER is null for those who were given nothing."""
    if OFFER not in treated:
        return None
    names = [KEY, LEFT, RISK, OFFER, *(one.name for one in model.cleaning.columns)]
    groups = [untreated.with_columns(pl.lit(None, pl.String).alias(OFFER))]
    groups += [Predictor(model).predict(treated)] if treated.height else []
    rows = pl.concat(group[names] for group in groups)
    return rows.sort(pl.Series(draw(rows[KEY].to_numpy(), "experiment")), KEY, maintain_order=True).head(
        MOST_EXPERIMENT_ROWS
    )
