"""Every term that a search may choose, each a product of shapes, and how plausible each is beforehand."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.core.arrays import Floats
from pipeline.models.fitting.binning import Binned, bin_inputs
from pipeline.models.fitting.shapes import Shape, profiles_of, shapes_of, slot_values

Term = tuple[int, ...]
"""Positions in `Catalogue.shapes`, rising, each of a different input."""
Columns = NDArray[np.floating]

_TARIFF_KINDS = ("is", "blank", "over", "line", "rise")
_USUAL_COUNTS = np.array([4, 2, 4, 1])
"""How many terms a model is expected to have: plain ones, other single ones, pairs and triples."""
_TRUST_IN_USUAL = 0.4


class Catalogue:
    """For a `tariff`, terms are those that a price list can state, and slopes are exact, not binned."""

    def __init__(
        self, frame: pl.DataFrame, names: Sequence[str], *, tariff: bool = False, plan: str | None = None
    ) -> None:
        self.frame, self.tariff, self.inputs = frame, tariff, bin_inputs(frame, names)
        self.longest = 2 if tariff else 3
        self.dtype: type[np.floating] = np.float64 if tariff else np.float32
        self.shapes: list[Shape] = []
        self.profiles: list[Floats] = []
        """Each shape's value in each slot of its input."""
        self.of_input: list[range] = []
        for at, one in enumerate(self.inputs):
            values = slot_values(one, frame[one.axis.input])
            shapes = list(shapes_of(at, one, values, centred=not tariff))
            if tariff:
                shapes = [_as_priced(shape, one.axis.input == plan) for shape in shapes if shape.kind in _TARIFF_KINDS]
                copies = _copied_levels(one, self.inputs, plan)
                shapes = [shape for shape in shapes if shape.kind != "is" or shape.knot not in copies] or shapes
            self.of_input.append(range(len(self.shapes), len(self.shapes) + len(shapes)))
            self.shapes += shapes
            self.profiles += list(profiles_of(shapes, values))
        self.at = [shape.at for shape in self.shapes]
        self.sloped, self.plain = np.array([(s.is_sloped, s.plain) for s in self.shapes], bool).reshape(-1, 2).T
        with np.errstate(divide="ignore"):
            self.alone, self.combined = np.log([(s.alone, s.combined) for s in self.shapes]).reshape(-1, 2).T
        self._column, self._alike = cache(self._shape_column), cache(self._shapes_like)

    def inputs_of(self, term: Term) -> tuple[int, ...]:
        return tuple(map(self.at.__getitem__, term))

    def factors(self, term: Term) -> dict[int, Floats]:
        return {self.at[index]: self.profiles[index] for index in term}

    def columns(self, terms: Sequence[Term]) -> Columns:
        """A row for each term, with its value for each customer."""
        columns = np.ones((len(terms), self.frame.height), self.dtype)
        for column, term in zip(columns, terms, strict=True):
            for index in term:
                column *= self._column(index)
        return columns

    def may_slope(self, stem: Term) -> bool:
        """Whether a slope may join these factors. Several slopes make large tables, and no tariff has them."""
        return (len(stem) == 1 and not self.tariff) or not any(self.shapes[index].is_sloped for index in stem)

    def neighbours(self, term: Term) -> Iterator[Term]:
        """The term with one factor dropped, or changed a little."""
        for index, stem in zip(term, stems(term), strict=True):
            if stem:
                yield stem
            sloping = self.may_slope(stem)
            yield from (joined(stem, near) for near in self._alike(index) if sloping or not self.sloped[near])

    def _shape_column(self, index: int) -> Columns:
        one = self.inputs[self.at[index]]
        if self.tariff and self.sloped[index]:
            return profiles_of([self.shapes[index]], self.frame[one.axis.input].to_numpy()).ravel()
        return self.profiles[index].astype(self.dtype)[one.slots]

    def _shapes_like(self, index: int) -> list[int]:
        shape = self.shapes[index]

        def is_like(other: int) -> bool:
            near = self.shapes[other]
            if shape.kind in ("is", "is not"):
                return near.kind == "is" and near.landmark
            if near.kind == shape.kind:
                return abs(other - index) in ((1, 3, 7) if shape.is_sloped else (1, 2, 3, 5))
            if shape.kind == "line":
                return near.is_sloped and near.landmark
            return near.kind == "line" or (near.knot == shape.knot and near.kind != "within")

        return list(filter(is_like, self.of_input[shape.at]))


def _as_priced(shape: Shape, of_plan: bool) -> Shape:
    """Price lists go by the plan, even where another column marks the same customers, and by round figures."""
    favour = 2.0 if of_plan else 1.0
    if shape.kind in ("over", "rise") and not shape.plain:
        favour = 3 if any(figure == float(f"{figure:.1g}") for figure in (shape.knot, 2 * shape.knot)) else 0.3
    return shape._replace(alone=favour * shape.alone, combined=favour * shape.combined)


def _copied_levels(one: Binned, inputs: Sequence[Binned], plan: str | None) -> set[int]:
    """Another column's levels that mark just the customers of one plan, as "No internet service" does."""
    plans = next((other for other in inputs if other.axis.input == plan), one)
    if plans is one:
        return set()
    together = np.zeros((one.axis.size, plans.axis.size), dtype=np.bool_)
    together[one.slots, plans.slots] = True
    is_copy = together & (together.sum(axis=0) == 1) & (together.sum(axis=1, keepdims=True) == 1)
    return set(np.flatnonzero(is_copy.any(axis=1)).tolist())


def stems(term: Term) -> list[Term]:
    """The term without each of its factors in turn."""
    return [term[:place] + term[place + 1 :] for place in range(len(term))]


def joined(stem: Term, index: int) -> Term:
    return tuple(sorted((*stem, index)))


class Prior:
    """The log-odds that a term belongs. It leans towards the inputs and kinds of term that have `chances` so far."""

    def __init__(self, catalogue: Catalogue, chances: Mapping[Term, float]) -> None:
        inputs, counts = len(catalogue.inputs), np.zeros(len(_USUAL_COUNTS))
        self.use = np.zeros(inputs)
        for term, chance in chances.items():
            self.use[list(catalogue.inputs_of(term))] += chance
            counts[0 if len(term) == 1 and catalogue.plain[term[0]] else len(term)] += chance
        plain, singles, pairs, triples = (_USUAL_COUNTS * _TRUST_IN_USUAL + counts) / (1 + _TRUST_IN_USUAL)
        focus = np.log((0.5 + self.use) / (0.5 + self.use).sum())[catalogue.at]
        plain_odds = plain / max(inputs - 0.75 * plain, 0.3 * inputs)
        self.alone = catalogue.alone + np.where(catalogue.plain, np.log(plain_odds), np.log(singles) + focus)
        self.combined = catalogue.combined + focus
        # The same factors can be drawn in 2 or in 6 orders.
        self._by_length = np.log([1, 1, 2 * pairs, 6 * triples])

    def __call__(self, term: Term) -> float:
        return float(self.alone[term[0]] if len(term) == 1 else self.of_stem(term[1:]) + self.combined[term[0]])

    def of_stem(self, stem: Term) -> float:
        """Of a term with these factors and one more, leaving out the last one's `combined`."""
        return float(self._by_length[len(stem) + 1] + sum(self.combined[index] for index in stem))
