"""Permutation importance: the AUC lost when an input is shuffled, each card scoring the fold that it never saw."""

from collections import ChainMap
from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.frames import Arrays
from pipeline.core.metrics import auc_gain
from pipeline.core.record import Estimate, Record
from pipeline.models.fitting.clusters import clusters
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import Scorer


class Importance(Record):
    column: str
    auc_lost: Estimate


def permutation_importance(
    frame: pl.DataFrame, folds: Codes, cards: Sequence[Scorecard], inputs: Sequence[str]
) -> tuple[Importance, ...]:
    """Largest first."""
    parts, random = [frame.filter(folds == fold) for fold in range(len(cards))], np.random.default_rng(0)
    rows = pl.concat(parts)
    left, weights, clustered = rows[LEFT].to_numpy(), rows[WEIGHT].to_numpy(), clusters(rows)
    shuffles = [_Shuffle(card, part, random.permutation(part.height)) for card, part in zip(cards, parts, strict=True)]
    intact, found = np.concatenate([one.intact for one in shuffles]), []
    for name in sorted(inputs):
        shuffled = np.concatenate([one.scores(name) for one in shuffles])
        found.append(Importance(column=name, auc_lost=auc_gain(intact, shuffled, left, weights, clustered)))
    return tuple(sorted(found, key=lambda each: -each.auc_lost.value))


class _Shuffle:
    def __init__(self, card: Scorecard, rows: pl.DataFrame, order: Codes) -> None:
        self._scorer, self._columns, self._order = Scorer(card), Arrays(rows), order
        self.intact = self._scorer.score_values(self._columns, len(order))
        # Columns are converted as they are asked for, so these are the ones that the card reads.
        self._read = set(self._columns)

    def scores(self, shuffled: str) -> Floats:
        if shuffled not in self._read:
            return self.intact
        columns = ChainMap({shuffled: self._columns[shuffled][self._order]}, self._columns)
        return self._scorer.score_values(columns, len(self._order))
