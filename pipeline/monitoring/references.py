"""What this week's customers are compared with, and how much of a difference the mere passing of time explains."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.columns import KEY, LEFT, RISK, WEIGHT
from pipeline.core.metrics import effective_size
from pipeline.core.words import label
from pipeline.features.formulas import formula_columns
from pipeline.features.related.definitions import Feature, features_by_name
from pipeline.features.schema import AS_OF, OTHER, Category, Number
from pipeline.models.model import Model
from pipeline.monitoring.changes import Change, Values
from pipeline.sources.names import find_column

AGEING = {"age": 3, "years": 3, "months": 36, "tenure": 36, "weeks": 156, "days": 1100}
"""Three years, in the unit that a word in the column's name implies."""
_RUNNING_TOTALS = {"total", "lifetime", "cumulative"}
_REFERENCE_ROWS = 10_000
_MOST_HORIZONS = 40
_LATEST_DATES = 2


@dataclass(frozen=True)
class Reference:
    """Customers who count equally."""

    frame: pl.DataFrame
    rows: float

    @classmethod
    def drawn(cls, frame: pl.DataFrame, weights: Floats, customers: int) -> Reference:
        marks = (np.arange(_REFERENCE_ROWS) + 0.5) / _REFERENCE_ROWS * weights.sum()
        places = np.searchsorted(np.cumsum(weights), marks).clip(max=frame.height - 1)
        return cls(frame[places], max(min(effective_size(weights), customers, _REFERENCE_ROWS), 1))


@dataclass(frozen=True)
class Training:
    model: Model
    rows: pl.DataFrame
    as_of: date

    @cached_property
    def dates(self) -> list[pl.DataFrame]:
        """The rows of each date, oldest first."""
        return self.rows.sort(AS_OF, maintain_order=True).partition_by(AS_OF) if AS_OF in self.rows else [self.rows]

    @cached_property
    def references(self) -> tuple[Reference, Reference]:
        """The latest rows, and what would be left of them today. A snapshot may resemble either."""
        rows = pl.concat(self.dates[-_LATEST_DATES:])
        # One customer on two dates is still one customer.
        weights, customers = rows[WEIGHT].to_numpy(), rows[KEY].n_unique() if len(self.dates) > 1 else rows.height
        horizons = np.clip((self.as_of - self.model.trained_on).days / self.model.horizon_days, 0, _MOST_HORIZONS)
        remaining = ~rows[LEFT].to_numpy() * (1 - rows[RISK].to_numpy()) ** horizons
        return Reference.drawn(rows, weights, customers), Reference.drawn(rows, weights * remaining, customers)

    @cached_property
    def event_features(self) -> dict[str, Feature]:
        return features_by_name(self.model.cleaning.related)

    @cached_property
    def clocks(self) -> set[str]:
        """The inputs that are counted from dates, and those derived from them. They move by themselves."""
        names = {one.name for one in self.model.cleaning.dates}
        for column in self.model.cleaning.columns:
            sources = formula_columns(column.formula, column.name) if column.formula else ()
            if any(find_column(names, source) for source in sources):
                names.add(column.name)
        return names

    def wandering(self, name: str, change: Change) -> float:
        """The most that any training date differed from the latest in this way. Seasons show here."""
        if len(self.dates) <= _LATEST_DATES:
            return 0.0
        latest = Values(self.references[0].frame[name], self.references[0].rows)
        dates = [Values(rows[name], rows.height) for rows in self.dates]
        return max(0.0, *(change.measure(*pair) for one in dates for pair in ((one, latest), (latest, one))))

    def ageing(self, column: Number) -> float:
        """How far a number may grow merely because time passes."""
        if column.name in self.event_features:
            return 0.0
        words, values = set(label(column.name).lower().split()), self.references[0].frame[column.name].drop_nulls()
        spread = float(values.to_numpy().std()) if len(values) else 0.0
        if column.name == self.model.cleaning.tenure:
            return max(AGEING["tenure"], spread)
        return max((AGEING.get(word, spread / 2 if word in _RUNNING_TOTALS else 0.0) for word in words), default=0.0)

    def novelty(self, column: Category) -> float:
        """Good and Turing: about as many values are new as were seen only once."""
        rows = self.dates[-1]
        pooled = (rows[column.name] == OTHER).sum() if OTHER in column.levels else 0
        return float(min(pooled, len(column.rare) or pooled) / rows.height)
