"""Gradient-boosted trees of depth three, grown in stages and read off as a scorecard."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from pipeline.core.arrays import Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.metrics import log_loss
from pipeline.models.bins import slots
from pipeline.models.fitting.assembly import assemble
from pipeline.models.fitting.binning import Binned, Product, bin_inputs, to_lookups
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.fitting.design import base_log_odds, checked
from pipeline.models.fitting.folds import case_control
from pipeline.models.scorecard import Derived, NumberAxis, Scorecard
from pipeline.models.scorer import probability, with_derived

STAGES = {10: 0.1, 25: 0.1, 45: 0.12, 70: 0.12, 105: 0.13, 150: 0.16, 200: 0.25, 260: 0.35, 330: 0.5}
"""Tree counts, and the learning rate on the way to each. Only a strong signal gets far, and it bears bolder steps."""
_MANY_LEVELS = 12
_DOUBT_IN_ROWS = 20
_CHECKED_ROWS = 200
_ENOUGH_ROWS, _MOST_ROWS = 15_000, 40_000
"""Of each outcome."""
_LEAST_GAIN = 0.0003
"""In log loss. After a stage that gains less, the next would hardly gain at all."""


class Booster:
    def __init__(self, frame: pl.DataFrame, inputs: Sequence[str], derived: Sequence[Derived] = ()) -> None:
        frame = case_control(frame, _ENOUGH_ROWS, _MOST_ROWS)
        self._frame, self._derived, self._grown = frame, derived, 0
        self._left, self._weights = frame[LEFT].to_numpy(), (frame[WEIGHT] / frame[WEIGHT].mean()).to_numpy()
        repeats = 1 / independent_share(frame)
        names = [*inputs, *(one.name for one in derived)] if frame[LEFT].n_unique() > 1 else []
        self._inputs = bin_inputs(with_derived(derived, frame), names)
        self._ranks = [self._rank_slots(one, np.ones(frame.height, dtype=np.bool_)) for one in self._inputs]
        self._features = np.array([self._feature(at) for at in range(len(self._inputs))]).T
        self._model = HistGradientBoostingClassifier(
            max_depth=3,
            min_samples_leaf=min(round(10 * repeats), 1 + frame.height // 20),
            l2_regularization=2 * repeats,
            max_features=0.4,
            early_stopping=False,
            warm_start=True,
            random_state=0,
        )

    def grow(self, trees: int) -> Booster:
        """Up to this many trees, which is one of the `STAGES`."""
        weights = self._weights if np.ptp(self._weights) else None
        for stage, rate in STAGES.items():
            if self._inputs and self._grown < stage <= trees:
                self._model.set_params(max_iter=stage, learning_rate=rate).fit(self._features, self._left, weights)
                self._grown = stage
        return self

    def score(self, features: Floats) -> Floats:
        if not self._inputs:
            return np.full(len(features), base_log_odds(self._frame))
        scores: Floats = self._model.decision_function(features)
        return scores

    def card(self, trees: int) -> Scorecard:
        """Of the first so many trees."""
        if not self._inputs:
            return assemble(self._frame, base_log_odds(self._frame))
        leaves = list(self._leaves(trees))
        intercept = sum(amount for amount, factors in leaves if not factors)
        lookups = to_lookups(self._inputs, [leaf for leaf in leaves if leaf[1]])
        card = assemble(self._frame, intercept, derived=self._derived, lookups=lookups)
        stages = self._model.staged_decision_function(self.encode(self._frame.head(_CHECKED_ROWS)))
        return checked(card, self._frame, next(islice(stages, trees - 1, None)))

    def _rank_slots(self, one: Binned, rows: Flags) -> Floats:
        """What the trees see for each slot: a bin's number, or a level's excess of leavers among `rows`."""
        if isinstance(one.axis, NumberAxis):
            return np.append(np.arange(one.axis.size - 1), np.nan)
        weights = self._weights * rows
        excess = np.bincount(
            one.slots, weights * (self._left - np.average(self._left, weights=self._weights)), one.axis.size
        )
        ranks: Floats = excess / (np.bincount(one.slots, weights, one.axis.size) + _DOUBT_IN_ROWS)
        return ranks

    def _feature(self, at: int) -> Floats:
        one = self._inputs[at]
        feature = self._ranks[at][one.slots]
        if not isinstance(one.axis, NumberAxis) and one.axis.size > _MANY_LEVELS:
            # A small level ranked with a row's own outcome would give that outcome away.
            parts = np.arange(len(feature)) % 5
            for part in range(5):
                feature[parts == part] = self._rank_slots(one, parts != part)[one.slots[parts == part]]
        return feature

    def encode(self, frame: pl.DataFrame) -> Floats:
        frame = with_derived(self._derived, frame)
        features = [ranks[slots(one.axis, frame)] for one, ranks in zip(self._inputs, self._ranks, strict=True)]
        return np.reshape(features, (len(features), frame.height)).T

    def _leaves(self, trees: int) -> Iterator[Product]:
        """The only reader of scikit-learn's private attributes; `card` checks what it read."""
        yield self._model._baseline_prediction.item(), {}
        for (tree,) in self._model._predictors[:trees]:
            paths: list[tuple[int, dict[int, Floats]]] = [(0, {})]
            for index, factors in paths:
                node = tree.nodes[index]
                if node["is_leaf"]:
                    yield float(node["value"]), factors
                    continue
                at = int(node["feature_idx"])
                ranks, reached = self._ranks[at], factors.get(at, 1.0)
                goes_left = np.where(np.isnan(ranks), node["missing_go_to_left"], ranks <= node["num_threshold"])
                paths.append((node["left"], factors | {at: goes_left * reached}))
                paths.append((node["right"], factors | {at: (1 - goes_left) * reached}))


def grow_while_it_helps(boosters: Sequence[Booster], held: Sequence[pl.DataFrame]) -> tuple[int, Floats]:
    """Early stopping, with every fold's trees in step. Gives their number, and the scores of the rows held out."""
    left, weights = (pl.concat(held)[name].to_numpy() for name in (LEFT, WEIGHT))
    features = [booster.encode(rows) for booster, rows in zip(boosters, held, strict=True)]
    best, least = (0, np.zeros(0)), np.inf
    for trees in STAGES:
        scores = np.concatenate([one.grow(trees).score(rows) for one, rows in zip(boosters, features, strict=True)])
        gain = least - (loss := log_loss(probability(scores), left, weights))
        if gain > 0:
            best, least = (trees, scores), loss
        if gain < _LEAST_GAIN:
            break
    return best
