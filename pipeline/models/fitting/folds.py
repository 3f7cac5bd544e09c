"""Stratified group k-fold cross-validation: each row is judged by a model that never saw its customer or account."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.keys import draw
from pipeline.models.fitting.clusters import cluster_numbers
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import Scorer

MOST_FOLDS, FEWEST_FOLDS = 5, 3
_PLENTY_OF_ROWS = 15_000
_CONTROLS_PER_CASE = 3


class Split(NamedTuple):
    learned: pl.DataFrame
    held: pl.DataFrame


def deal_folds(frame: pl.DataFrame, left: Flags | None = None, most: int = MOST_FOLDS) -> Codes:
    """Each row's fold. The rows of an account, or else of a customer, stay together, and leavers are spread evenly."""
    keys, cluster = cluster_numbers(frame)
    has_leavers = np.bincount(cluster, left) > 0 if left is not None else np.zeros(len(keys))
    place = np.lexsort((draw(keys, "folds"), has_leavers)).argsort()
    return place[cluster] % (most if frame.height < _PLENTY_OF_ROWS else FEWEST_FOLDS)


def split(frame: pl.DataFrame, folds: Codes, most: int = MOST_FOLDS) -> list[Split]:
    """For the first folds, `most` at most."""
    first = range(min(int(folds.max()) + 1, most))
    return [Split(frame.filter(folds != fold), frame.filter(folds == fold)) for fold in first]


def case_control(frame: pl.DataFrame, enough: int, most: int) -> pl.DataFrame:
    """At most `most` rows of each outcome. Beyond `enough`, the commoner is thinned further, as it adds little."""
    outcomes = frame.sort(LEFT, maintain_order=True).partition_by(LEFT)
    limit = np.clip(_CONTROLS_PER_CASE * min(part.height for part in outcomes), enough, most)
    return pl.concat(thinned(part, int(limit)) for part in outcomes)


def thinned(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    """Evenly spaced rows, `most` at most, each standing for the rows skipped as well."""
    if frame.height <= most:
        return frame
    kept = frame[np.arange(most) * frame.height // most]
    return kept.with_columns(pl.col(WEIGHT) * frame.height / most)


def sample_rows(rows: int, most: int) -> Codes:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def held_out_scores(cards: Sequence[Scorecard], frame: pl.DataFrame, folds: Codes) -> Floats:
    scores = np.empty(frame.height)
    for fold, card in enumerate(cards):
        scores[folds == fold] = Scorer(card).score(frame.filter(folds == fold))
    return scores


def score_held(cards: Sequence[Scorecard], splits: Sequence[Split]) -> Floats:
    """One split's held-out rows after another's."""
    return np.concatenate([Scorer(card).score(one.held) for card, one in zip(cards, splits, strict=True)])
