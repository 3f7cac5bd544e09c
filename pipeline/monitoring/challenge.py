"""What a challenger learns from, and whether it has beaten the current model."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import FOLD, ID, KEY, LEFT, LINE, RISK, ROW, WEIGHT
from pipeline.core.frames import Arrays
from pipeline.core.metrics import Z95, auc_gain
from pipeline.core.record import Estimate
from pipeline.features.cells import Faults, clean_category
from pipeline.features.schema import UNSEEN, Category, Cleaning, digest
from pipeline.models.fitting.clusters import clusters
from pipeline.models.model import Model
from pipeline.models.predictor import Predictor, row_identity
from pipeline.monitoring.cohort import Cohort
from pipeline.sources.spelling import fold

_COMMON = 0.01
_MOST_LEVELS = 250
_AUC_TOLERANCE = 0.01
_ERRORS_TO_WIN = 2.6
"""More than the usual two: there are two ways to win, and the challenger's recipe was chosen on these rows."""


def training_rows(cohort: Cohort, horizon_days: int) -> pl.DataFrame:
    """The uncalled customers. If they were followed for less than the horizon, leavers weigh more to make up for it.

    The factor is the odds of leaving within the horizon over the odds seen, at a constant hazard.
    """
    seen = float(np.average(cohort.left, weights=cohort.weights))
    whole = 1 - (1 - seen) ** (horizon_days / cohort.days)
    factor = whole / (1 - whole) * (1 - seen) / seen
    frame = cohort.frame.filter(pl.col(WEIGHT) > 0).sort(KEY)
    return frame.with_columns(pl.when(LEFT).then(pl.col(WEIGHT) * factor).otherwise(WEIGHT).alias(WEIGHT))


def as_typed(frame: pl.DataFrame, new: pl.DataFrame, cleaning: Cleaning) -> pl.DataFrame:
    """Categories as text, with those that were new to the model taken from the week's list of them."""

    def typed(name: str) -> pl.Expr:
        cells = new.filter(pl.col("column") == name).unique(ID, keep="last")
        ids, values = cells[ID], cells["value"].str.strip_chars()
        return pl.col(ID).replace_strict(ids, values, default=pl.col(name).cast(pl.String)).alias(name)

    return frame.with_columns(typed(one.name) for one in cleaning.columns if isinstance(one, Category))


def with_new_levels(cleaning: Cleaning, frame: pl.DataFrame) -> Cleaning:
    """Adds the categories that have become common. `frame` holds them as text."""

    def widened(column: Category) -> Category:
        known = {fold(level) for level in (*column.levels, UNSEEN)}
        counts = frame[column.name].drop_nulls().rename("cell").value_counts().sort("count", "cell", descending=True)
        common = {fold(cell): cell for cell, count in counts.rows()[::-1] if count >= _COMMON * frame.height}
        new = [cell for folded, cell in common.items() if folded not in known and digest(folded) not in column.rare]
        return column.model_copy(update={"levels": (*new, *column.levels)[-_MOST_LEVELS:]})

    columns = tuple(widened(one) if isinstance(one, Category) else one for one in cleaning.columns)
    return cleaning.model_copy(update={"columns": columns})


def recoded(frame: pl.DataFrame, cleaning: Cleaning) -> pl.DataFrame:
    """Puts categories, as text or in other levels, into the levels of this cleaning."""
    faults = Faults(frame[LINE])
    return frame.with_columns(
        clean_category(one, frame[one.name], faults) for one in cleaning.columns if isinstance(one, Category)
    )


def held_out_risks(model: Model, training: pl.DataFrame, frame: pl.DataFrame) -> Floats:
    """A customer whom the model met at an earlier date is scored by the fold card that never met them."""
    rows = frame.select(KEY, pl.Series(ROW, row_identity(Arrays(frame), model.cleaning, model.has_ids)))
    met = rows.join(training.select(KEY, FOLD), on=KEY) if model.has_ids else training
    return Predictor(model, met.select(ROW, FOLD)).predict(frame)[RISK].to_numpy()


@dataclass(frozen=True)
class Verdict:
    won: bool
    gain: Estimate
    loss_cut: float | None
    """The share by which its log loss is lower, unless it won on AUC."""


def judge(challenger: Floats, current: Floats, frame: pl.DataFrame, *, is_sequel: bool = False) -> Verdict:
    """The challenger must be clearly better at ranking or at log loss, and no worse at the other.

    A sequel has the rest of the outcomes that the current model began to learn from, and so has less to prove.
    """
    left, weights = frame[LEFT].to_numpy(), frame[WEIGHT].to_numpy()
    accounts = clusters(frame)
    gain = auc_gain(challenger, current, left, weights, accounts)
    mine, theirs = (np.log(np.where(left, risk, 1 - risk).clip(1e-15)) for risk in (challenger, current))
    fit = float(np.average(mine - theirs, weights=weights))
    influence = weights * (mine - theirs - fit) / weights.sum()
    if accounts is not None:
        influence = np.bincount(np.unique(accounts, return_inverse=True)[1], influence)
    error = math.sqrt(influence @ influence)
    errors = 1.0 if is_sequel else _ERRORS_TO_WIN
    ranks_better, fits_better = gain.value > (gain.value - gain.low) * errors / Z95, fit > errors * error
    tolerance = 0.0 if is_sequel else _AUC_TOLERANCE
    if ranks_better and fit >= 0:
        return Verdict(True, gain, None)
    return Verdict(fits_better and gain.value > -tolerance, gain, -fit / float(np.average(theirs, weights=weights)))
