"""Stochastic search variable selection (SSVS) over a catalogue of terms too large to list.

Each round screens the neighbours of the active set by a score test, and Gibbs sampling then chooses within that pool.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from scipy.sparse import csr_array

from pipeline.core.arrays import Codes, Floats
from pipeline.models.fitting.sampling import evidence, sample_models
from pipeline.models.fitting.terms import Catalogue, Prior, Term, joined, stems

_MOST_STEMS = 120
_MOST_NEW_TERMS = 100
_FEW = 3
_ROUNDS_PER_SURVEY = 4
"""Setting out from every landmark is the dearest step, and what it finds changes slowly."""


class Search:
    """`variance` is a first guess at that of a term's coefficient; the search corrects it."""

    def __init__(self, catalogue: Catalogue, variance: float) -> None:
        self.catalogue, self.variance, self._guess = catalogue, variance, variance
        self.chosen: list[Term] = []
        self.chances: dict[Term, float] = {}
        self.effects: dict[Term, float] = {}
        self._rounds = 0
        self._random = np.random.default_rng(0)
        rows = np.arange(catalogue.frame.height)
        self._tallies = [
            csr_array((np.ones(len(rows), np.float32), (one.slots, rows)), (one.axis.size, len(rows)))
            for one in catalogue.inputs
        ]
        self._own = [slice(own.start, own.stop) for own in catalogue.of_input]
        self._profiles = [np.array(catalogue.profiles[own], np.float32) for own in self._own]

    def improve(self, score: Floats, gradient: Floats, curvature: Floats, sweeps: int, *, greedy: bool = False) -> None:
        """The log-likelihood is taken as quadratic about `score`, each row's fit by the terms chosen so far."""
        prior = Prior(self.catalogue, self.chances)
        scans = (self._additions, self._replacements)
        offered = [*self._known(), *(term for scan in scans for term in scan(prior, gradient, curvature))]
        priors = {term: prior(term) for term in dict.fromkeys(self.chosen + offered)}
        pool = [term for term, log_odds in priors.items() if log_odds > -np.inf]
        columns, root = self.catalogue.columns(pool), np.sqrt(curvature).astype(self.catalogue.dtype)
        columns -= (columns @ root**2 / (root @ root))[:, None]
        columns *= root
        target = score + gradient / curvature
        gradients = columns @ ((target - np.average(target, weights=curvature)) * root).astype(root.dtype)
        found = sample_models(
            columns @ columns.T,
            gradients.astype(np.float64),
            np.array([priors[term] for term in pool]),
            self.variance,
            kept=len(self.chosen),
            sweeps=sweeps,
            random=None if greedy else self._random,
        )
        if self.chances:
            learned = (4 * self._guess + found.sum_of_squares) / (4 + found.chances.sum())
            self.variance = min(learned, 10 * self._guess)
        self._rounds += 1
        self.chosen = [pool[at] for at in found.chosen]
        self.chances = dict(zip(pool, found.chances.tolist(), strict=True))
        self.effects = dict(zip(pool, found.effects.tolist(), strict=True))

    def _likeliest(self, above: float, most: int) -> list[Term]:
        return [term for term, chance in Counter(self.chances).most_common(most) if chance > above]

    def _known(self) -> Iterator[Term]:
        """The plain terms but for rare levels, those that did well in the last pool, and their neighbours."""
        yield from ((at,) for at, shape in enumerate(self.catalogue.shapes) if shape.plain and shape.alone > 0.02)
        yield from self._likeliest(0.02, 60)
        for term in self._likeliest(0.1, 30):
            yield from self.catalogue.neighbours(term)

    def _members(self) -> dict[Term, list[Term]]:
        """The surest chosen terms, each with the stems from which its variants grow."""
        members = [term for term in self._likeliest(0, 60) if term in self.chosen][:20]
        return {term: [*stems(term), term][: self.catalogue.longest] for term in members}

    def _additions(self, prior: Prior, gradient: Floats, curvature: Floats) -> Iterator[Term]:
        """Terms that would explain what is left over. The first round looks at single shapes only."""
        catalogue = self.catalogue
        starts = [(), *chain(*self._members().values())]
        # A tariff's fit changes too much between rounds to skip any.
        if self._rounds and (catalogue.tariff or self._rounds % _ROUNDS_PER_SURVEY == 1):
            landmarks = [at for at, s in enumerate(catalogue.shapes) if s.landmark and s.kind not in ("rise", "fall")]
            starts += [(at,) for at in sorted(landmarks, key=lambda at: -prior.use[catalogue.at[at]])]
        starts = list(dict.fromkeys(starts))[:_MOST_STEMS]
        shapes, scores = self._extend(prior, starts, gradient, curvature)
        yield from ((shape,) for shape in shapes[0].tolist())

        new: dict[Term, None] = {}
        seen: Counter[tuple[int, ...]] = Counter()
        for term in _best_first(starts[1:], shapes[1:], scores[1:]):
            if term not in new and seen[inputs := catalogue.inputs_of(term)] < _FEW:
                new[term] = None
                seen[inputs] += 1
            if len(new) == _MOST_NEW_TERMS:
                break
        yield from new
        pairs = [term for term in new if len(term) < catalogue.longest][:10]
        yield from self._best_few(prior, pairs, gradient, curvature)

    def _replacements(self, prior: Prior, gradient: Floats, curvature: Floats) -> Iterator[Term]:
        """For each chosen term, the variants that would best explain what is left over without it."""
        members = self._members()
        gradients = []
        for term, column in zip(members, self.catalogue.columns(list(members)), strict=True):
            effect = self.effects[term] / self.chances[term] * (column - np.average(column, weights=curvature))
            gradients += [gradient + curvature * effect] * len(members[term])
        return self._best_few(prior, list(chain(*members.values())), np.array(gradients), curvature)

    def _best_few(self, prior: Prior, starts: Sequence[Term], gradients: Floats, curvature: Floats) -> Iterator[Term]:
        if not starts:
            return
        for stem, shapes, scores in zip(starts, *self._extend(prior, starts, gradients, curvature), strict=True):
            yield from islice(_best_first([stem], shapes[None], scores[None]), _FEW)

    def _extend(
        self, prior: Prior, starts: Sequence[Term], gradients: Floats, curvature: Floats
    ) -> tuple[Codes, Floats]:
        """By stem and input, the best shape to extend the stem with, and its rough score. Works on sums by slot."""
        catalogue, total, count = self.catalogue, float(curvature.sum()), len(starts)
        columns = catalogue.columns(starts).astype(np.float32, copy=False)
        curved = columns * curvature.astype(np.float32)
        # A stem without a slope is 0 or 1, and so is its own square.
        sloped = np.array([catalogue.sloped[list(stem)].any() for stem in starts])
        squared = np.where(sloped, 2 * count + sloped.cumsum() - 1, count + np.arange(count))
        summands = np.vstack(
            [columns * gradients.astype(np.float32), curved, columns[sloped] * curved[sloped]]
        ).T.copy()
        is_empty = np.array([not stem for stem in starts])
        barred = np.array([0 if catalogue.may_slope(stem) else -np.inf for stem in starts])
        shapes, best = np.empty((count, len(self._tallies)), np.intp), np.empty((count, len(self._tallies)))
        for at, (own, profiles, tally) in enumerate(zip(self._own, self._profiles, self._tallies, strict=True)):
            sums = tally @ summands
            gradient, first, second = sums[:, :count], sums[:, count : 2 * count], sums[:, squared]
            precision = np.maximum(profiles**2 @ second - (profiles @ first) ** 2 / total, 0) + 1 / self.variance
            scores = np.where(is_empty, prior.alone[own, None], prior.combined[own, None])
            scores += evidence(profiles @ gradient, precision, self.variance)
            scores[catalogue.sloped[own]] += barred
            shapes[:, at], best[:, at] = own.start + scores.argmax(axis=0), scores.max(axis=0)
        for place, stem in enumerate(starts):
            best[place] += prior.of_stem(stem) if stem else 0
            best[place, list(catalogue.inputs_of(stem))] = -np.inf
        return shapes, best


def _best_first(starts: Sequence[Term], shapes: Codes, scores: Floats) -> Iterator[Term]:
    """The extended stems, without those that are impossible."""
    order = np.argsort(-scores, axis=None, kind="stable")[: np.isfinite(scores).sum()]
    for place, at in zip(*np.unravel_index(order, scores.shape), strict=True):
        yield joined(starts[place], int(shapes[place, at]))
