"""`callsheet status` and `callsheet models`: the workspace at a glance, without opening any customer data."""

from collections.abc import Iterator
from datetime import UTC, datetime

from config.settings import Settings
from jobs.commands.timetable import next_run
from jobs.delivery.receipts import pending
from jobs.store.workspace import Workspace
from pipeline.models.facts import ModelFacts
from pipeline.report.summary import Summary
from pipeline.report.wording.sentences import in_words

WEEKS_SHOWN = 5


def status(settings: Settings) -> Iterator[str]:
    workspace = Workspace(settings)
    weeks, stored = workspace.weeks()[-WEEKS_SHOWN:], workspace.current_model()
    yield "Last runs"
    yield from [f"  {_week_line(week.summary)}" for week in reversed(weeks)] or ["  none; start with `callsheet run`"]
    yield f"Model\n  {_model_line(stored.facts) if stored else 'none; the first run trains one'}"
    if weeks:
        latest = weeks[-1].summary
        # The stored line is in the managers' language. Format 1 has only that, in English.
        yield f"  {in_words(latest.health_why) or latest.health_line}"
        yield "Alerts"
        yield from [f"  {alert.kind}: {alert.message}" for alert in latest.alerts] or ["  none"]
        yield "Pending deliveries"
        yield from [f"  {delivery}" for delivery in pending(weeks[-1], settings)] or ["  none"]
    due = next_run(settings.schedule, datetime.now(UTC))
    yield f"Next run\n  {due:%A %Y-%m-%d %H:%M} {settings.schedule.timezone}, if `callsheet schedule` is up"


def models(settings: Settings, use: str | None) -> Iterator[str]:
    workspace = Workspace(settings)
    if use is not None:
        # Listing models opens none of them, and so needs no polars.
        from jobs.learning.model_choice import use_model

        with workspace.lock():
            use_model(workspace, use)
        yield f"Model {use} scores from the next run on. `callsheet run --redo` rebuilds this week with it."
    current = workspace.required_model()
    for stored in workspace.all_models():
        yield f"{'*' if stored == current else ' '} {_model_line(stored.facts)}"


def _week_line(week: Summary) -> str:
    gain = f"{week.list.expected_gain:,.0f} {week.assumptions.currency}"
    figures = f"{week.rows.scored:,} customers, {week.list.calls:,} calls, expected gain {gain}"
    return f"{week.week}  {figures}; AUC {week.auc.state}; alerts: {len(week.alerts) or 'none'}"


def _model_line(model: ModelFacts) -> str:
    return f"{model.id}  AUC {model.baseline.value:.3f}, {model.kind}, {model.history_rows:,} rows of {model.origin}"
