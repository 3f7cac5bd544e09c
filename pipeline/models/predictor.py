"""Gives each clean row its expected bill and its risk."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Codes, Keys
from pipeline.core.columns import EXPECTED_BILL, FOLD, KEY, RISK, ROW
from pipeline.core.frames import Arrays
from pipeline.core.keys import KeySet, row_keys
from pipeline.features.schema import Cleaning
from pipeline.models.model import Model
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import Scorer, probability
from pipeline.models.unknown_plans import with_nearest_plan

UNSEEN_FOLD = -1


def row_identity(rows: Arrays, cleaning: Cleaning, has_ids: bool) -> Keys:
    return row_keys(rows, [KEY, *cleaning.churn_inputs] if has_ids else cleaning.churn_inputs)


def with_bill_filled(frame: pl.DataFrame, cleaning: Cleaning) -> pl.DataFrame:
    """A missing bill is taken to be the expected one."""
    if cleaning.bill is None or EXPECTED_BILL not in frame.columns:
        return frame
    return frame.with_columns(frame[cleaning.bill].fill_null(frame[EXPECTED_BILL]))


class Predictor:
    """A row that the model learned from is scored by the card that never saw it, so no risk is flattered."""

    def __init__(self, model: Model, learned: pl.DataFrame | None = None) -> None:
        """`learned` has ROW and FOLD of the training rows."""
        self.model = model
        learned = pl.DataFrame(schema={ROW: pl.UInt64, FOLD: pl.Int8}) if learned is None else learned.sort(ROW, FOLD)
        self._learned, self._folds = KeySet(learned[ROW].to_numpy()), learned[FOLD].to_numpy()
        self._bills = Scorer(model.bills.card) if model.bills else None
        self._plan = model.bills.tariff.plan if model.bills else None
        self._scorers: dict[int, Scorer] = {}

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Adds ROW, FOLD, EXPECTED_BILL and RISK."""
        cleaning, columns = self.model.cleaning, Arrays(frame)
        rows = row_identity(columns, cleaning, self.model.has_ids)
        folds = np.full(frame.height, UNSEEN_FOLD, dtype=np.int8)
        seen = np.flatnonzero(self._learned.contains(rows))
        folds[seen] = self._folds[np.searchsorted(self._learned.keys, rows[seen])]
        known = self._with_plans(frame)
        # Converted columns are shared, apart from those that are filled in.
        shared = {name: column for name, column in columns.items() if name not in (cleaning.bill, self._plan)}
        bill_inputs = Arrays(known)
        bill_inputs |= shared
        bills = pl.Series(self._bills.score_values(bill_inputs, frame.height)) if self._bills else None
        expected = (pl.lit(None, pl.Float64) if bills is None else bills).alias(EXPECTED_BILL)
        inputs = Arrays(with_bill_filled(known.with_columns(expected), cleaning))
        inputs |= shared
        # Scoring the few seen rows twice is quicker than copying all the others.
        log_odds = self.scorer(UNSEEN_FOLD).score_values(inputs, frame.height)
        for fold, places in by_fold(folds[seen]):
            log_odds[seen[places]] = self.scorer(fold).score(inputs.frame[seen[places]])
        return frame.with_columns(
            pl.Series(ROW, rows), pl.Series(FOLD, folds), expected, pl.Series(RISK, probability(log_odds))
        )

    def scorer(self, fold: int) -> Scorer:
        if fold not in self._scorers:
            self._scorers[fold] = Scorer(self.card(fold), self._bills.card if self._bills else None)
        return self._scorers[fold]

    def card(self, fold: int) -> Scorecard:
        return self.model.churn if fold == UNSEEN_FOLD else self.model.fold_cards[fold]

    def inputs(self, fold: int, predicted: pl.DataFrame) -> pl.DataFrame:
        """What the fold's card read of these rows."""
        return self.scorer(fold).inputs(with_bill_filled(self._with_plans(predicted), self.model.cleaning))

    def _with_plans(self, frame: pl.DataFrame) -> pl.DataFrame:
        return with_nearest_plan(frame, self.model, self._bills) if self._bills else frame


def by_fold(folds: NDArray[np.int8]) -> Iterator[tuple[int, Codes]]:
    """Each fold that occurs, and where."""
    for fold in range(folds.min(initial=0), int(folds.max(initial=UNSEEN_FOLD)) + 1):
        if len(places := np.flatnonzero(folds == fold)):
            yield fold, places
