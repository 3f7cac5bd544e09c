"""A setting that is an amount, or a formula over one customer's columns."""

from collections.abc import Callable, Iterable

import polars as pl

from config.errors import SettingsError
from pipeline.features.cells import per_value
from pipeline.features.formulas import evaluate_formula, formula_columns
from pipeline.features.schema import OTHER, UNSEEN, Number
from pipeline.models.model import Model
from pipeline.models.predictor import with_bill_filled
from pipeline.models.remaining_months import remaining_months
from pipeline.sources.names import find_column

REMAINING_MONTHS = "remaining_months"
_LARGEST = 1e18


class Formulas:
    """Works out the settings' formulas. A blank number counts as its median, so a bad cell keeps nobody off a list."""

    def __init__(
        self,
        formulas: dict[str, str],
        model: Model,
        training_rows: pl.LazyFrame,
        read_numbers: Callable[[str, str], pl.Series | None],
    ) -> None:
        """`formulas` are by their setting. `read_numbers` fetches a column that no model reads, unless it is text."""
        self._model, self._reads_months = model, False
        self._medians: dict[str, object] = {}
        self.numbers: list[str] = []
        self.texts: dict[str, str] = {}
        """The columns to bring from the snapshot beside the model's. Texts come under a name of their own."""
        modelled = {column.name: column for column in model.cleaning.columns}
        for name, setting in _columns_read(formulas):
            if found := find_column(modelled, name):
                if isinstance(modelled[found], Number):
                    self._medians[found] = training_rows.select(pl.selectors.by_name(found)).median().collect().item()
                elif modelled[found].formula is None:
                    self.texts[f"__typed_{found}"] = found
            elif find_column([REMAINING_MONTHS], name):
                if model.remaining_months is None:
                    raise SettingsError(f"{setting} reads {REMAINING_MONTHS}, which needs a usable columns.tenure.")
                self._reads_months = True
            elif (numbers := read_numbers(name, setting)) is None:
                self.texts[f"__typed_{name}"] = name
            else:
                self.numbers.append(name)
                self._medians[name] = numbers.median()

    def inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The clean frame as formulas see it."""
        frame = with_bill_filled(frame, self._model.cleaning)
        if self._reads_months and self._model.remaining_months:
            months = remaining_months(self._model.remaining_months, frame)
            frame = frame.with_columns(pl.Series(REMAINING_MONTHS, months))
        numbers = [
            (frame[name].fill_null(median) if name in frame else pl.lit(median, pl.Float64)).alias(name)
            for name, median in self._medians.items()
            if median is not None or name not in frame
        ]
        return frame.with_columns(*numbers, *(_text(frame, name, typed) for typed, name in self.texts.items()))


def amount(value: float | str, inputs: pl.DataFrame, setting: str) -> pl.Expr:
    if not isinstance(value, str):
        return pl.lit(value, pl.Float64)
    amounts = evaluate_formula(value, inputs, setting)
    if not amounts.dtype.is_numeric():
        raise SettingsError(f"{setting} must give an amount of money, and gives text.")
    return pl.lit(amounts.fill_null(0).clip(0, _LARGEST))


def condition(formula: str | None, inputs: pl.DataFrame, setting: str) -> pl.Expr:
    """A customer for whom it cannot be worked out does not meet it."""
    if formula is None:
        return pl.lit(True)
    answers = evaluate_formula(formula, inputs, setting)
    if not answers.dtype.is_numeric():
        raise SettingsError(f"{setting} must be true or false, such as \"plan <> 'Unlimited'\", and gives text.")
    return pl.lit(answers.fill_null(0) != 0)


def _columns_read(formulas: dict[str, str]) -> Iterable[tuple[str, str]]:
    return {name: key for key, formula in formulas.items() for name in formula_columns(formula, key)}.items()


def _text(frame: pl.DataFrame, name: str, typed: str) -> pl.Expr:
    """A category in its commonest spelling, and as typed where the model has no level for it."""
    as_typed = pl.lit(frame[typed]).str.strip_chars() if typed in frame else pl.lit(None, pl.String)
    if name not in frame:
        return as_typed.alias(name)
    level, has_no_level = pl.lit(frame[name]).cast(pl.String), per_value(frame[name], _has_no_level)
    if not has_no_level.any():
        return level.alias(name)
    return pl.when(has_no_level).then(as_typed.fill_null(level)).otherwise(level).alias(name)


def _has_no_level(levels: pl.Series) -> pl.Series:
    return levels.is_in([OTHER, UNSEEN])
