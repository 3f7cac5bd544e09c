"""The `[columns]` table: what each column of the customers' table is for."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from config.section import Section


def _as_texts(given: object) -> object:
    values = given if isinstance(given, list | tuple) else [given]
    return [str(value) if isinstance(value, int | float) else value for value in values]


def _low_then_high(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lowest value comes first")
    return bounds


Names = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Bound = Annotated[float, Field(allow_inf_nan=True)]


class Columns(Section):
    id: str | None = None
    """The customer's id. Without one, rows are numbered and nothing is followed across weeks."""
    account: str | None = None
    """The account, where one has several lines. It is called once, and is never an input of a model."""
    team: str | None = None
    """The team that calls each customer."""
    started: str | None = None
    """The day on which the customer began."""
    ended: str | None = None
    """The day on which the customer left. It is blank for those who have not."""
    notice: Names | None = None
    """Dates, flags or statuses that show who has cancelled but is still served. Default: found by their names."""
    as_of: str | None = None
    """The date of each row, in a table that holds each customer on several dates."""
    churned: str | None = Field(default=None, min_length=1)
    """The column that says who left, needed only where no dates say so. A blank is unknown."""
    left: Names = ()
    """Its values that mean "left". Usual spellings need no setting."""
    offer: str | None = None
    """In a history, what each customer was given in a past experiment. It is never an input of a model."""
    untreated: Names = ()
    """Its values that mean "nothing". A blank always does."""
    bill: str | None = None
    """The recurring bill."""
    bill_interval: str | None = None
    """The period that each bill covers, such as `year` or `3 months`. With it, the bill counts per month."""
    bill_interval_count: str | None = None
    """How many of those periods it covers."""
    bill_quantity: str | None = None
    """The number of units, where the bill is the price of one."""
    tenure: str | None = None
    """Months as a customer."""
    ignore: Names = ()
    """Columns that no model may use."""
    allow: Names = ()
    """Columns to use although they look like leaks, are protected (such as sex), or are in `show`."""
    categorical: Names = ()
    """Numbers that are names, such as area codes."""
    show: Names = ()
    """Copied to the calling list. No model uses them, unless they are also in `allow`."""
    valid: dict[str, Annotated[tuple[Bound, Bound], AfterValidator(_low_then_high)]] = Field(default_factory=dict)
    """Lowest and highest believable value by column. Anything outside becomes missing."""
    derived: dict[str, str] = Field(default_factory=dict)
    """Extra inputs, each a polars SQL expression over one customer's row."""
    labels: dict[str, str] = Field(default_factory=dict)
    """What people read in place of a column's name."""
