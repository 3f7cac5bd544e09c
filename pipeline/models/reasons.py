"""Each customer's three strongest reasons: the inputs with the largest Shapley values, in words."""

from collections import Counter

import numpy as np
import polars as pl

from pipeline.arrays import Floats
from pipeline.distinct import distinct_rows
from pipeline.models.phrases import count_headings, phrase, rounded
from pipeline.models.predictor import Predictor
from pipeline.models.scorer import Scorer
from pipeline.models.shapley import Shapley

REASONS = ("reason_1", "reason_2", "reason_3")
NO_REASON = "Nothing stands out; the risk is close to or below the usual one"
_NEGLIGIBLE = 1e-6


class Reasons:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._shapleys: dict[Scorer, Shapley] = {}

    def of(self, predicted: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
        """REASONS row for row, and a count of the first ones. Only what raises the risk is a reason."""
        places, worded, headings = [], [], Counter[str]()
        for scorer, rows, frame in self._predictor.by_card(predicted):
            if scorer not in self._shapleys:
                self._shapleys[scorer] = Shapley(scorer)
            inputs = scorer.inputs(frame)
            texts, counted = _word(scorer, inputs, self._shapleys[scorer].values(inputs))
            worded.append(texts)
            headings += counted
            places.append(np.arange(predicted.height)[rows])
        return pl.concat(worded)[np.argsort(np.concatenate(places))], headings


def _word(scorer: Scorer, inputs: pl.DataFrame, values: dict[str, Floats]) -> tuple[pl.DataFrame, Counter[str]]:
    rows = np.arange(inputs.height)
    # Column 0 stands for "no further reason", and wins once only negligible values are left.
    matrix = np.column_stack([np.full(inputs.height, _NEGLIGIBLE), *values.values()])
    chosen = np.empty((len(REASONS), inputs.height), dtype=np.intp)
    for strongest in chosen:
        strongest[:] = matrix.argmax(axis=1)
        matrix[rows, strongest] = 0.0
        matrix[:, 0] = _NEGLIGIBLE

    phrases, headings = (
        [pl.Series([None], dtype=pl.String)],
        Counter({"Nothing stands out": int((chosen[0] == 0).sum())}),
    )
    phrase_of = np.zeros_like(chosen)
    for position, name in enumerate(values, start=1):
        ranks, customers = np.nonzero(chosen == position)
        if len(customers):
            shown = rounded(inputs[name].gather(customers))
            examples, which = distinct_rows(shown)
            phrase_of[ranks, customers] = sum(map(len, phrases)) + which
            phrases.append(phrase(scorer.card, shown.gather(examples)))
            headings += count_headings(scorer.card, shown.head(int((ranks == 0).sum())))
    book = pl.concat(phrases, rechunk=True)
    first, *others = (book.gather(index).alias(name) for name, index in zip(REASONS, phrase_of, strict=True))
    return pl.DataFrame([first.fill_null(NO_REASON), *others]), +headings
