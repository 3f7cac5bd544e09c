"""What training rows carry that is no input: the account, a past offer, and the protected groups."""

import polars as pl

from config.columns import Columns
from pipeline.core.columns import ACCOUNT, ACCOUNT_ID, KEY, LINE, OFFER
from pipeline.features.accounts import account_keys
from pipeline.features.cells import Faults, clean_category, per_value
from pipeline.features.profiling.levels import FEW_LEVELS, learn_levels
from pipeline.features.profiling.protected import is_protected
from pipeline.features.profiling.roles import Roles
from pipeline.features.schema import GROUP
from pipeline.sources.spelling import fold_flag

MOST_GROUPS = 5 * FEW_LEVELS


def kept_beside(text: pl.DataFrame, roles: Roles) -> list[pl.Series]:
    named = {ACCOUNT_ID: roles.account, OFFER: roles.offer}
    kept = [text[name].str.strip_chars().replace("", None).alias(role) for role, name in named.items() if name]
    if roles.account:
        kept.append(account_keys(text[roles.account], text[KEY]).alias(ACCOUNT))
    for cells in text.select(pl.col(pl.String)):
        if not cells.name.startswith("__") and cells.n_unique() <= MOST_GROUPS:
            groups = clean_category(learn_levels(cells), cells, Faults(text[LINE]))
            kept += [groups.cast(pl.String).alias(GROUP + cells.name)] if is_protected(groups) else []
    return kept


def is_untreated(rows: pl.DataFrame, columns: Columns) -> pl.Series:
    if OFFER not in rows:
        return pl.repeat(True, rows.height, eager=True)
    nothing = {"", *map(fold_flag, columns.untreated)}

    def says_nothing(offers: pl.Series) -> pl.Series:
        return pl.Series([fold_flag(offer) in nothing for offer in offers], dtype=pl.Boolean)

    return per_value(rows[OFFER], says_nothing).fill_null(True)
