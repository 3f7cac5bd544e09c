"""Other ways to rank customers, judged beside the model on the same rows and folds. None of them is ever stored."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from pipeline.core.arrays import Codes, Flags, Floats
from pipeline.core.columns import LEFT, WEIGHT
from pipeline.core.metrics import auc
from pipeline.models.bins import bin_codes
from pipeline.models.fitting.clusters import cluster_numbers
from pipeline.models.fitting.design import design_matrix, fit_logistic, linear_terms
from pipeline.models.fitting.folds import held_out_scores, sample_rows, split, thinned
from pipeline.models.scorer import probability

_COLUMN_QUANTILES = np.array([0.02, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.98])
_PRIOR_ROWS = 20
_TREE_LEAVES = 16
MOST_ROWS = 15_000
"""Logistic regression and one small tree gain little from more."""
_TREES_PER_ROW = 40
_MOST_ROWS_IN_TREE = 5_000


class Baselines:
    """Each method gives every row's risk by a fit that never saw its customer."""

    def __init__(self, frame: pl.DataFrame, inputs: Sequence[str], folds: Codes) -> None:
        self._frame, self._inputs, self._folds = frame, sorted(inputs), folds
        self._clusters = cluster_numbers(frame)[1]
        self._left: Flags = frame[LEFT].to_numpy()
        self._weights: Floats = frame[WEIGHT].to_numpy() / frame[WEIGHT].to_numpy().mean()
        # Trees need only the order of values, and ranks keep it in the 32 bits that scikit-learn's trees work in.
        ranks = pl.DataFrame(design_matrix(frame, linear_terms(frame, inputs))).select(pl.all().rank("dense"))
        self._matrix = ranks.cast(pl.Float32).to_numpy(order="c")

    def majority(self) -> Floats:
        return np.full(len(self._left), np.average(self._left, weights=self._weights))

    def best_column(self) -> tuple[str, Floats]:
        """The input whose churn rates, band by band, rank customers best."""
        risks = {name: self._by_band(self._frame[name]) for name in self._inputs}
        return max(risks.items(), key=lambda entry: auc(entry[1], self._left, self._weights))

    def logistic(self) -> Floats:
        cards = [fit_logistic(thinned(one.learned, MOST_ROWS), self._inputs) for one in split(self._frame, self._folds)]
        return probability(held_out_scores(cards, self._frame, self._folds))

    def tree(self) -> Floats:
        leaf = int(np.clip(len(self._left) // 100, 2, 30))
        tree = DecisionTreeClassifier(max_leaf_nodes=_TREE_LEAVES, min_samples_leaf=leaf, random_state=0)
        risks = np.empty(len(self._left))
        for fold in np.unique(self._folds):
            held = self._folds == fold
            risks[held] = self._risks(tree, np.flatnonzero(~held)[sample_rows(int((~held).sum()), MOST_ROWS)], held)
        return _short_of_certain(risks)

    def forest(self, leaf: int) -> Floats:
        """A random forest, judged out of bag: each tree learns from half of the accounts and predicts the others."""
        random, features = np.random.RandomState(0), round(np.sqrt(2 * self._matrix.shape[1]))
        tree = DecisionTreeClassifier(min_samples_leaf=leaf, max_features=features, random_state=random)
        risks = np.zeros(len(self._left))
        for _ in range(_TREES_PER_ROW):
            half = random.permutation(self._clusters.max() + 1)[self._clusters] % 2 == 0
            for held in (half, ~half):
                risks[held] += self._risks(tree, random.permutation(np.flatnonzero(~held))[:_MOST_ROWS_IN_TREE], held)
        return _short_of_certain(risks / _TREES_PER_ROW)

    def _risks(self, tree: DecisionTreeClassifier, learned: Codes, held: Flags) -> Floats:
        tree.fit(self._matrix[learned], self._left[learned], self._weights[learned], check_input=False)
        risks: Floats = tree.predict_proba(self._matrix[held], check_input=False) @ tree.classes_
        return risks

    def _by_band(self, column: pl.Series) -> Floats:
        cuts = None
        if column.dtype != pl.Enum:
            known = column.drop_nulls().to_numpy()
            cuts = np.unique(np.quantile(known, _COLUMN_QUANTILES, method="lower")).tolist() if len(known) else []
        bands, risks = bin_codes(column, cuts), np.empty(len(column))
        for fold in np.unique(self._folds):
            held = self._folds == fold
            size, leavers = (np.bincount(bands, self._weights * ~held * amount) for amount in (1, self._left))
            rates = (leavers + _PRIOR_ROWS * leavers.sum() / size.sum()) / (size + _PRIOR_ROWS)
            risks[held] = rates[bands[held]]
        return risks


def _short_of_certain(risks: Floats) -> Floats:
    """Leaves of one kind claim certainty, which log loss would punish without limit."""
    return np.clip(risks, 0.001, 0.999)
