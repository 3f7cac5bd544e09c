"""Finds the recurring charge, and the columns that say how many months and units it covers.

Names only suggest such a column. The prices decide, since a yearly contract may well be priced by the month.
"""

import shlex

import numpy as np
import polars as pl

from config.errors import SettingsError
from pipeline.features.cells import per_value
from pipeline.features.intervals import months_in, names_an_interval
from pipeline.features.monthly_bill import factor
from pipeline.sources.names import quoted
from pipeline.sources.numbers import parse_numbers, shown_mark
from pipeline.sources.spelling import made_of, word_set, words_in

MOST_INTERVALS = 200
"""Distinct values. Names of plans may hold the interval, and there can be many."""
LEAST_ELASTICITY, LEAST_ELASTICITY_UNNAMED = 0.25, 0.6
"""Of the price to the months: 1 where a year costs twelve months, and 0 where every price is a monthly one.

A plan or a contract needs more than a column that is named as the interval, since large customers sign for longer.
"""
MOST_ELASTICITY_OF_UNIT_PRICE = 0.5
UNEXPLAINED_RATIO = 2.5
"""Between the median prices of two currencies, or of two intervals that cannot be read."""

_BILL = word_set(
    "bill billed arpu mrr invoice fee fees factura facturacion boleta cuota mensualidad fatura mensalidade "
    "rechnung facture premium"
)
_MONEY = word_set(
    "charge charges revenue price amount cost spend payment rate total billing subscription plan "
    "cargo cobro importe monto valor pago precio gasto tarifa cuenta montant betrag umsatz gebuhr beitrag"
)
_MONTHLY = word_set(
    "monthly month recurring mensual mes mensal mensuel mensuelle mensile monat monats monatlich monatliche"
)
_BY_THE_MONTH = _MONTHLY - {"recurring"} | word_set("mrr arpu mensualidad mensalidade")
_SMALL_WORDS = word_set("avg average mean per current last promedio de del por s usd eur gbp clp mxn brl")
_PRICE = word_set("price amount charge charges precio importe preco preis prix prezzo")
_OF_A_PLAN = word_set("plan subscription unit list")
_VOCABULARY = _BILL | _MONEY | _MONTHLY | _SMALL_WORDS | _PRICE | _OF_A_PLAN
_QUANTITY = word_set("quantity qty cantidad quantidade quantite quantita menge anzahl")
_SEATS = word_set("seats licenses licences units users")
_CURRENCY = word_set("currency moneda divisa moeda devise valuta wahrung")
_EACH = word_set("unit per each unitario unitaire")


def choose_bill(numbers: list[str]) -> str | None:
    def merit(name: str) -> float:
        words = _words(name)
        if len(words & _PRICE) == 1 and words <= _PRICE | _OF_A_PLAN:
            return 0.5
        is_bill, is_monthly = bool(words & _BILL), bool(words & _MONTHLY)
        if "total" in words and not is_monthly:
            return 0
        return 2 * is_bill + 2 * is_monthly * (is_bill or bool(words & _MONEY - {"plan"})) - bool(words & _SMALL_WORDS)

    return max(sorted(name for name in numbers if merit(name) > 0), key=merit, default=None)


def choose_terms(rows: pl.DataFrame, bill: str) -> dict[str, str]:
    """By their setting, the columns that make the bill a monthly one. `rows` is text, with one row a customer."""
    words = _words(bill) | set(words_in(bill))
    others = [cells for cells in rows if cells.name != bill and cells.n_unique() <= MOST_INTERVALS]
    terms = {} if words & _BY_THE_MONTH else _interval(_with_terms(rows, bill, {}), others)
    prices = _with_terms(rows, bill, terms)
    if words & (_PRICE | _EACH) and "total" not in words and (quantity := _quantity(prices, rows, words)):
        terms["bill_quantity"] = quantity
    return terms


def check_comparable(rows: pl.DataFrame, bill: str, terms: dict[str, str]) -> None:
    """Asks, where the prices lie far apart by a currency, or by an interval in codes that mean nothing here."""
    prices = _with_terms(rows, bill, terms)
    may_mix_periods = "bill_interval" not in terms and not _words(bill) & _BY_THE_MONTH
    for cells in rows:
        if cells.n_unique() > MOST_INTERVALS:
            continue
        if made_of(cells.name.rpartition(".")[2], _CURRENCY | {"code", "plan"}) & _CURRENCY:
            remedy = "Export them in one currency"
        elif may_mix_periods and names_an_interval(cells.name) and not _is_read(cells):
            remedy = "Export the periods as words, such as `month` and `year`"
        else:
            continue
        medians = pl.DataFrame({"code": cells, "price": prices}).drop_nulls().group_by("code").median().sort("code")
        if medians.select(pl.max("price") > UNEXPLAINED_RATIO * pl.min("price")).item():
            raise SettingsError(
                f"The prices in {bill!r} differ widely by {cells.name!r}, which holds {quoted(medians['code'])}. "
                f"{remedy}. If they can be compared as they are, pass --bill {shlex.quote(bill)}."
            )


def _with_terms(rows: pl.DataFrame, bill: str, terms: dict[str, str]) -> pl.Series:
    prices = parse_numbers(rows[bill], shown_mark(rows[bill]) or ".")
    for term, name in terms.items():
        prices = prices * factor(term, rows[name])
    return prices.set((prices <= 0).fill_null(False), None)


def _interval(prices: pl.Series, others: list[pl.Series]) -> dict[str, str]:
    """Of the intervals that the prices bear out, the one that leaves the monthly prices most alike."""
    counts = [cells for cells in others if names_an_interval(cells.name) and _holds_counts(cells)]
    fits: list[tuple[tuple[bool, bool, float, int], dict[str, str]]] = []
    for cells in filter(_is_read, others):
        is_named = names_an_interval(cells.name)
        is_a_unit = is_named and not _holds_counts(cells)
        for count in [None, *(counts if is_a_unit else [])]:
            months = months_in(cells) / (1 if count is None else factor("bill_interval_count", count))
            elasticity = _elasticity(prices, months)
            if elasticity is None:
                # One interval for everybody: today's prices cannot tell, and next week's may have another.
                is_borne_out = is_a_unit
            else:
                is_borne_out = elasticity > (LEAST_ELASTICITY if is_named else LEAST_ELASTICITY_UNNAMED)
            if is_borne_out:
                terms = {"bill_interval": cells.name} | ({} if count is None else {"bill_interval_count": count.name})
                is_varied = elasticity is not None
                fits.append(((not is_varied, not is_named, _spread(prices / months), -len(terms)), terms))
    return min(fits, key=lambda fit: fit[0])[1] if fits else {}


def _quantity(prices: pl.Series, rows: pl.DataFrame, bill_words: set[str]) -> str | None:
    """A price that does not grow with the quantity is for one unit. A flat price may have seats beside it."""
    wanted = _QUANTITY | (_SEATS if bill_words & _EACH else set())
    for cells in rows:
        words = made_of(cells.name.rpartition(".")[2], wanted | _OF_A_PLAN | {"item"})
        if words & wanted and _holds_counts(cells):
            elasticity = _elasticity(prices, factor("bill_quantity", cells))
            if elasticity is None or elasticity < MOST_ELASTICITY_OF_UNIT_PRICE:
                return cells.name
    return None


def _words(name: str) -> set[str]:
    """A nested field is named by its last parts, as in `account.charges.monthly`."""
    return made_of(name, _VOCABULARY) or made_of(".".join(name.split(".")[-2:]), _VOCABULARY)


def _is_read(cells: pl.Series) -> bool:
    return 2 * months_in(cells).count() > cells.count()


def _holds_counts(cells: pl.Series) -> bool:
    return 2 * per_value(cells, parse_numbers).count() > cells.count()


def _elasticity(prices: pl.Series, amounts: pl.Series) -> float | None:
    """The least-squares slope of the logarithms. None if the amount is the same for everybody."""
    both = pl.DataFrame({"price": prices, "amount": amounts}).drop_nulls().select(pl.all().log())
    return float(np.polyfit(both["amount"], both["price"], 1)[0]) if both["amount"].n_unique() > 1 else None


def _spread(prices: pl.Series) -> float:
    logs = prices.drop_nulls().log().to_numpy()
    return round(float(logs.std()), 6) if len(logs) else np.inf
