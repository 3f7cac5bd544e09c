"""Gives each clean row its save rate under each offer, with no need of scikit-learn."""

import numpy as np
import polars as pl

from pipeline.core.arrays import Floats
from pipeline.core.frames import Arrays
from pipeline.features.schema import UNSEEN
from pipeline.models.response.model import Response
from pipeline.models.scorer import Scorer


class Responder:
    """A negative save rate means that the call drives the customer away."""

    def __init__(self, response: Response) -> None:
        self.response = response
        self._scorers = {name: Scorer(offer.card) for name, offer in response.offers.items() if offer.card}
        self.columns: set[str] = {name for scorer in self._scorers.values() for name in scorer.card.spreads}

    def save_rates(self, frame: pl.DataFrame) -> dict[str, Floats]:
        """`frame` is clean and has RISK."""
        own, offers = self.own_save_rates(frame), self.response.offers
        return {name: own[name] if name in own else np.full(frame.height, offers[name].rate.value) for name in offers}

    def own_save_rates(self, frame: pl.DataFrame) -> dict[str, Floats]:
        """Only for the offers whose rate differs from customer to customer."""
        inputs = Arrays(pl.DataFrame([conformed(frame, name, self._kind(name)) for name in self.columns]))
        return {name: one.score_values(inputs, frame.height).clip(-1, 1) for name, one in self._scorers.items()}

    def _kind(self, name: str) -> pl.DataType:
        return pl.Enum(self.response.levels[name]) if name in self.response.levels else pl.Float64()


def conformed(frame: pl.DataFrame, name: str, kind: pl.DataType) -> pl.Series:
    """A column as another model's cleaning has it, which may differ in its levels. One that is not there is blank."""
    if name not in frame.columns or frame[name].dtype.is_numeric() != kind.is_numeric():
        return pl.repeat(None, frame.height, dtype=kind, eager=True).alias(name)
    if frame[name].dtype == kind or kind.is_numeric():
        return frame[name].cast(kind)
    text = frame[name].cast(pl.String)
    known = text.cast(kind, strict=False)
    return known.scatter((known.is_null() & text.is_not_null()).arg_true(), UNSEEN)
