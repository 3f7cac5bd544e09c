"""Gives each clean row its expected bill and its risk."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline.arrays import Codes, Keys
from pipeline.models.model import Model
from pipeline.models.scorer import Scorer, probability
from pipeline.snapshot.keys import KeySet, row_keys
from pipeline.snapshot.schema import KEY, Cleaning
from pipeline.week import EXPECTED_BILL, FOLD, RISK, ROW

UNSEEN_FOLD = -1


def row_identity(frame: pl.DataFrame, cleaning: Cleaning, has_ids: bool) -> Keys:
    return row_keys(frame, [KEY, *cleaning.churn_inputs] if has_ids else cleaning.churn_inputs)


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
        self._scorers: dict[int, Scorer] = {}

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Adds ROW, FOLD, EXPECTED_BILL and RISK."""
        rows = row_identity(frame, self.model.cleaning, self.model.has_ids)
        folds = np.full(frame.height, UNSEEN_FOLD, dtype=np.int8)
        seen = self._learned.holds(rows)
        folds[seen] = self._folds[np.searchsorted(self._learned.keys, rows[seen])]
        bills = pl.Series(self._bills.score(frame)) if self._bills else pl.lit(None, pl.Float64)
        frame = frame.with_columns(pl.Series(ROW, rows), pl.Series(FOLD, folds), bills.alias(EXPECTED_BILL))
        log_odds = np.empty(frame.height)
        for scorer, places, inputs in self.by_card(frame):
            log_odds[places] = scorer.score(inputs)
        return frame.with_columns(pl.Series(RISK, probability(log_odds)))

    def by_card(self, predicted: pl.DataFrame) -> Iterator[tuple[Scorer, Codes | slice, pl.DataFrame]]:
        """Each churn card in use, with the places and the inputs of the rows that it scores."""
        inputs = with_bill_filled(predicted, self.model.cleaning)
        folds = predicted[FOLD].to_numpy()
        if folds.max(initial=UNSEEN_FOLD) == UNSEEN_FOLD:
            yield self._scorer(UNSEEN_FOLD), slice(None), inputs
            return
        for fold in np.unique(folds):
            places = np.flatnonzero(folds == fold)
            yield self._scorer(int(fold)), places, inputs[places]

    def _scorer(self, fold: int) -> Scorer:
        if fold not in self._scorers:
            self._scorers[fold] = Scorer(self.model.churn if fold == UNSEEN_FOLD else self.model.fold_cards[fold])
        return self._scorers[fold]
