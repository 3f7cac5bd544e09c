"""Reads past customers, finds their outcomes, and learns the cleaning from them."""

from dataclasses import dataclass, field, replace

import polars as pl

from config.settings import Settings
from config.starter import toml_value
from pipeline.core.arrays import Flags
from pipeline.core.columns import ID, KEY, LEFT, LINE, STARTED, WEIGHT
from pipeline.core.frames import Arrays
from pipeline.core.keys import id_keys, row_keys
from pipeline.features.cancellations import Cancellations
from pipeline.features.cells import Faults, clean_category
from pipeline.features.departures import departures_in
from pipeline.features.labels import check_plain
from pipeline.features.past.dated_sample import DatedSample
from pipeline.features.past.kept_beside import is_untreated, kept_beside
from pipeline.features.past.outcomes import Labels, check_enough, churn_rate, with_churn_rate
from pipeline.features.past.sampling import sample_history
from pipeline.features.past.shapes import Past, find_past, with_evident_dates
from pipeline.features.past.timeline import Calendar, Shape
from pipeline.features.past.training_rows import TrainingRows, training_rows
from pipeline.features.profiling.leakage import Leak
from pipeline.features.profiling.learning import Learned, clean_sample, learn_cleaning
from pipeline.features.profiling.levels import learn_levels
from pipeline.features.profiling.roles import Roles, match_roles
from pipeline.features.schema import AS_OF, Category, Cleaning, Number, Origin
from pipeline.sources.table import Table


@dataclass(frozen=True)
class History:
    name: str
    has_ids: bool
    cleaning: Cleaning
    bill_frame: pl.DataFrame
    """One clean row a customer, with or without an outcome, in an order that does not depend on the file's."""
    frame: pl.DataFrame
    """Clean rows with an outcome, one for each customer and AS_OF, of those who were given no offer."""
    faults: pl.DataFrame
    """The cells that were outside their range."""
    notes: tuple[str, ...]
    """How the history was read, where that is not what the settings plainly say."""
    shape: Shape = "labelled"
    period_known: bool = True
    """Whether the data show that an outcome covers the horizon."""
    treated: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Like `frame`, the rows of those who were given something. Both then have OFFER."""
    notices: tuple[str, ...] = ()
    """The columns that show who has given notice."""

    @property
    def dated(self) -> bool:
        """Whether AS_OF is known to be the day on which each row was true."""
        return self.shape != "labelled"

    def with_inputs(self, inputs: pl.DataFrame, **cleaning: object) -> History:
        """Adds churn inputs, numbers or text, for the rows of `frame`. `cleaning` is more to store with them."""
        frame, columns = self.frame, list[Number | Category]()
        for values in inputs:
            column = learn_levels(values) if values.dtype == pl.String else Number(name=values.name)
            cleaned = clean_category(column, values, Faults(frame[LINE])) if isinstance(column, Category) else values
            frame, columns = frame.with_columns(cleaned), [*columns, column]
        cleaning["columns"] = (*self.cleaning.columns, *columns)
        cleaning["churn_inputs"] = (*self.cleaning.churn_inputs, *inputs.columns)
        return replace(self, frame=frame, cleaning=self.cleaning.model_copy(update=cleaning))


def read_history(
    table: Table, settings: Settings, calendar: Calendar | None = None, feed: Cancellations | None = None
) -> History:
    """Nothing dated after the calendar's day is learned from."""
    columns, calendar = settings.columns, calendar or Calendar.of(settings, settings.today())
    roles = match_roles(table, columns, has_cancellations=feed is not None)
    sample = sample_history(table, roles, calendar)
    labels = Labels.read(sample, roles.label, columns)
    if roles.label and not (roles.dates.ended or roles.dates.row_date):
        evident = with_evident_dates(columns, sample, labels.left, calendar)
        if evident != columns and settings.model.churn_rate is None:
            history = read_history(table, settings.model_copy(update={"columns": evident}), calendar, feed)
            return replace(history, notes=(_status_note(roles.label, evident.ended), *history.notes))

    cancelled = departures_in(feed.spelled_as(sample.text[ID])) if feed else None
    past = find_past(DatedSample.read(sample, labels.left, roles), roles, cancelled, calendar)
    by_label = past.timeline.departures is None
    if by_label and not columns.left:
        check_plain(labels.cells, labels.left)
    training = training_rows(past, roles, columns.ignore, calendar)
    outcomes = training.rows[LEFT]
    if past.timeline.shape != "labelled":
        outcomes = training.rows.group_by(KEY).agg(pl.col(LEFT).any())[LEFT]
    check_enough(table.name, outcomes, labels.hint if by_label else "")

    learned = _learn(past, training, roles)
    customers = _framed(past, training.customers, learned.frame, roles, calendar)
    rows = customers
    if training.rows is not training.customers:
        looks = sample.at(training.rows[LINE], [training.rows[one.name] for one in training.inputs])
        rows = _framed(past, training.rows, clean_sample(looks, learned.cleaning), roles, calendar)
    rows = rows.drop_nulls(LEFT)
    untreated = is_untreated(rows, columns)
    if roles.offer:
        check_enough(
            table.name, rows[LEFT].filter(untreated), " Only those given nothing count; see columns.untreated."
        )
    return History(
        name=table.name,
        has_ids=bool(roles.id),
        cleaning=learned.cleaning.model_copy(update={"stayed": labels.stayed, "left_by_dates": not by_label}),
        bill_frame=customers,
        frame=_at_true_level(rows.filter(untreated), past, settings),
        faults=learned.faults,
        notes=tuple(labels.notes if by_label else ()),
        shape=past.timeline.shape,
        period_known=past.timeline.period_known,
        treated=rows.filter(~untreated),
        notices=tuple(sorted(roles.notices)),
    )


def _status_note(label: str, ended: str | None) -> str:
    return (
        f"{label!r} says who has ever left, not who left within one horizon, so outcomes are taken from the dates in "
        f"{ended!r}. To confirm this, add under [columns]: ended = {toml_value(ended)}. "
        "If the label does cover one horizon from each row, set model.churn_rate instead."
    )


def _learn(past: Past, training: TrainingRows, roles: Roles) -> Learned:
    """The cleaning, in which each input that is counted from a date stands in for its column."""
    customers, inputs = training.customers, training.inputs
    sample = past.history.sample.at(customers[LINE], [customers[one.name] for one in inputs])
    stands_for = {one.name: one.column for one in inputs if one.column and one.name != roles.tenure}
    roles = replace(
        roles,
        candidates=tuple(name for name in roles.candidates if name not in stands_for.values()),
        allowed=roles.allowed | {name for name, column in stands_for.items() if column in roles.allowed},
        withheld=roles.withheld | {one.name for one in inputs if one.column in (None, one.name)},
        tenure=roles.tenure if roles.tenure in (*sample.text.columns, *sample.computed, *roles.derived) else None,
    )

    def guard(values: pl.Series, left: Flags) -> Leak | None:
        # One export shows who has given notice by today, and not who had on the dates learned from.
        is_todays = past.timeline.shape == "subscriptions" and values.name in roles.notices
        return training.guard(values, left) or (Leak("frozen") if is_todays else None)

    learned = learn_cleaning(sample, customers[LEFT], roles, guard)
    cleaning = learned.cleaning
    # A start that was only inferred from the tenure is in no snapshot, which has the tenure itself.
    dates = tuple(one for one in inputs if one.name in learned.frame and one.column != STARTED)
    is_undated = past.timeline.shape == "labelled" and dates
    origin = Origin(fingerprint=sample.table.fingerprint, true_on=past.timeline.days[0]) if is_undated else None
    left_out = [one.model_copy(update={"column": stands_for.get(one.column, one.column)}) for one in cleaning.left_out]
    update = {"dates": dates, "origin": origin, "left_out": tuple(left_out)}
    return replace(learned, cleaning=cleaning.model_copy(update=update))


def _framed(past: Past, rows: pl.DataFrame, clean: pl.DataFrame, roles: Roles, calendar: Calendar) -> pl.DataFrame:
    """Clean rows with who they are, their date and their outcome, in an order that does not depend on the file's."""
    text = past.history.sample.text[rows[LINE]]
    day = rows[AS_OF].fill_null(calendar.as_of - calendar.horizon)
    frame = clean.with_columns(text[LINE], day, rows[LEFT], pl.lit(1.0).alias(WEIGHT), *kept_beside(text, roles))
    if roles.id:
        frame = frame.with_columns(text.select(ID, KEY)).sort(
            KEY, AS_OF, LEFT, pl.Series(row_keys(Arrays(frame), clean.columns))
        )
    elif past.timeline.shape == "labelled":
        frame = frame.sort(pl.Series(row_keys(Arrays(frame), clean.columns)), LEFT)
        ids = pl.int_range(1, frame.height + 1, eager=True).cast(pl.String)
        frame = frame.with_columns(ids.alias(ID), pl.Series(KEY, id_keys(ids)))
    else:
        frame = frame.with_columns(rows[KEY], rows[KEY].cast(pl.String).alias(ID)).sort(KEY, AS_OF)
    first = [LINE, ID, KEY, LEFT, *clean.columns, WEIGHT]
    return frame[[*first, *(name for name in frame.columns if name not in first)]]


def _at_true_level(rows: pl.DataFrame, past: Past, settings: Settings) -> pl.DataFrame:
    if settings.model.churn_rate:
        return with_churn_rate(rows, settings.model.churn_rate)
    horizons = settings.model.horizon_days / past.timeline.followed_days
    # Customers who were followed for less than a horizon are taken to go on leaving at a constant hazard.
    return with_churn_rate(rows, 1 - (1 - churn_rate(rows)) ** horizons) if horizons > 1 else rows
