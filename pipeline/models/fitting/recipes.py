"""A recipe is what held-out rows decide about the churn model. With it, a card can be fitted to any rows."""

from dataclasses import dataclass

import polars as pl

from pipeline.models.facts import ChurnKind
from pipeline.models.fitting.design import fit_logistic
from pipeline.models.fitting.rules import QUICK, fit_rules
from pipeline.models.fitting.stacking import Stack
from pipeline.models.fitting.trees import Booster
from pipeline.models.scorecard import Derived, Scorecard


@dataclass(frozen=True)
class Logistic:
    inputs: tuple[str, ...]
    kind: ChurnKind = "logistic"

    def fit(self, rows: pl.DataFrame) -> Scorecard:
        return fit_logistic(rows, self.inputs)


@dataclass(frozen=True)
class Boosted:
    inputs: tuple[str, ...]
    trees: int
    kind: ChurnKind = "trees"

    def fit(self, rows: pl.DataFrame) -> Scorecard:
        return Booster(rows, self.inputs).grow(self.trees).card(self.trees)


@dataclass(frozen=True)
class Blended:
    """Searched rules and boosted trees. The trees may read the derived features that the rules took up."""

    inputs: tuple[str, ...]
    derived: tuple[Derived, ...]
    trees: int
    stack: Stack

    @property
    def kind(self) -> ChurnKind:
        rules_weight, trees_weight = self.stack.weights
        if rules_weight:
            return "rules_and_trees" if trees_weight else "rules"
        return "trees" if trees_weight else "base_rate"

    def fit(self, rows: pl.DataFrame) -> Scorecard:
        """With a short search, for judging the recipe."""
        return self.blend(rows, fit_rules(rows, self.inputs, self.derived, QUICK))

    def blend(self, rows: pl.DataFrame, rules: Scorecard, booster: Booster | None = None) -> Scorecard:
        """`rules`, and `booster` if there is one already, were fitted to these rows."""
        trees = Scorecard(intercept=0)
        if self.stack.weights[1]:
            trees = (booster or Booster(rows, self.inputs, rules.derived)).grow(self.trees).card(self.trees)
        return self.stack.blend(rows, [rules, trees])


Recipe = Logistic | Boosted | Blended
