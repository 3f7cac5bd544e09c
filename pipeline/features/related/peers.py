"""Compares customers with their peers on the same date, which takes out seasons and what is normal for a group."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pipeline.core.arrays import Codes, Floats
from pipeline.core.columns import WEIGHT
from pipeline.features.related.definitions import Feature
from pipeline.features.related.events import day_numbers
from pipeline.features.related.operations import ratio
from pipeline.features.schema import AS_OF

_FEWEST_PEERS = 20
NOTICEABLE = 0.02
"""A share of variance that is worth taking out."""


class PeerGroups:
    """`rows` has AS_OF and the category `column`. Rows with a WEIGHT of 0 are compared, but are nobody's peers."""

    def __init__(self, rows: pl.DataFrame, column: str | None) -> None:
        days = day_numbers(rows[AS_OF])
        self._weights = rows[WEIGHT].to_numpy()
        self._dates = self._groups = (days - days.min()).astype(np.intp)
        if column is not None:
            levels = (rows[column].to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()
            self._groups = self._dates * (levels.max() + 1) + levels

    def means(self, values: Floats) -> Floats:
        """The mean of each row's group or, where that is too small to say, of everybody on its date."""
        known = ~np.isnan(values)
        weights = self._weights * known
        amounts = np.where(known, values, 0) * weights

        def means(groups: Codes) -> Floats:
            found: Floats = (np.bincount(groups, amounts) / np.bincount(groups, weights).clip(1e-9))[groups]
            return found

        is_small = np.bincount(self._groups, weights > 0) < _FEWEST_PEERS
        alone, usual = is_small[self._groups], means(self._groups)
        return np.where(alone, means(self._dates), usual) if alone.any() else usual

    def explained(self, values: Floats) -> float:
        """The share of the values' variance that lies between the groups: the squared correlation ratio."""
        known = values[~np.isnan(values)]
        if not len(known) or known.min() == known.max():
            return 0.0
        return float(1 - np.nanmean((values - self.means(values)) ** 2) / known.var())


def as_column(feature: Feature, values: Floats, rows: pl.DataFrame) -> pl.Series:
    if feature.peers:
        means = PeerGroups(rows, feature.peers.column).means(values)
        values = ratio(values, means) if feature.peers.ratio else values - means
    return pl.Series(feature.name, values, nan_to_null=True)


def closest_peers(activity: Sequence[Floats], rows: pl.DataFrame, columns: Sequence[str]) -> str | None:
    """The category whose members' activity is most alike, if any sets them apart."""

    def explained(column: str | None) -> float:
        return float(np.mean(list(map(PeerGroups(rows, column).explained, activity))))

    best = max(columns, key=explained, default=None)
    return best if explained(best) - explained(None) >= NOTICEABLE else None
