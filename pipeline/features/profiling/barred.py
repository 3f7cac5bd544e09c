"""Checks a stored model's inputs against today's settings."""

from typing import Literal

from config.columns import Columns
from pipeline.features.formulas import formula_columns
from pipeline.features.profiling.protected import names_a_trait
from pipeline.features.schema import Category, Cleaning
from pipeline.sources.names import find_column

Bar = Literal["columns.ignore", "columns.show", "columns.account", "columns.offer", "protected"]


def barred_inputs(cleaning: Cleaning, columns: Columns) -> dict[str, Bar]:
    """The inputs of either model that may no longer be used, each with what bars it."""
    inputs = sorted({*cleaning.churn_inputs, *cleaning.bill_inputs})
    sources = {one.name: one.column for one in cleaning.dates if one.column and one.name != cleaning.tenure}
    allowed = {
        name
        for name in inputs
        if find_column(columns.allow, name) or find_column(columns.allow, sources.get(name, name))
    }
    protected = set() if cleaning.vetted else _protected(cleaning, columns)
    barred: dict[str, Bar] = {}
    for name in inputs:
        may_be_shown = name in (*allowed, cleaning.bill, cleaning.tenure)
        # Of several bars, the last one is named.
        lists: dict[Bar, tuple[str | None, ...]] = {
            "protected": tuple(protected),
            "columns.show": () if may_be_shown else columns.show,
            "columns.offer": () if name in (cleaning.bill, cleaning.tenure) else (columns.offer,),
            "columns.account": () if name in (cleaning.bill, cleaning.tenure) else (columns.account,),
            "columns.ignore": columns.ignore,
        }
        for bar, listed in lists.items():
            if any(find_column(filter(None, listed), spelled) for spelled in (name, sources.get(name, name))):
                barred[name] = bar
    return barred


def _protected(cleaning: Cleaning, columns: Columns) -> set[str]:
    """Protected traits, and what is derived from them."""
    found: set[str] = set()
    for one in cleaning.columns:
        read = formula_columns(one.formula, f"columns.derived.{one.name}") if one.formula else []
        is_trait = names_a_trait(one.name, one.levels if isinstance(one, Category) else None)
        if (is_trait or any(find_column(found, name) for name in read)) and not find_column(columns.allow, one.name):
            found.add(one.name)
    return found
