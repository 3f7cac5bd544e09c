"""Sums the week up, writes the files that people open, and records what later weeks need."""

from collections.abc import Sequence

from jobs.logs import log
from jobs.pages import write_page
from jobs.stages.load import Sources
from jobs.stages.manifest import make_manifest
from jobs.stages.run import Run
from jobs.stages.score import Scored
from jobs.store.week import WeekFolder
from pipeline.core.messages import Alert
from pipeline.features.related.weekly import events_set_aside
from pipeline.monitoring.findings import Findings
from pipeline.monitoring.state import Progress, Totals, WeekState
from pipeline.policy.teams import unknown_team_alerts
from pipeline.report.drift_page import drift_html
from pipeline.report.mail import headline
from pipeline.report.pages import report_html
from pipeline.report.reasons import with_event_titles
from pipeline.report.summarise import summarise
from pipeline.report.summary import Summary
from pipeline.report.translation import translator


def sum_up(run: Run, sources: Sources, scored: Scored, findings: Findings, more_alerts: Sequence[Alert]) -> Summary:
    teamless = unknown_team_alerts(scored.tally.calls.by_team[None].forecast.calls, run.settings.columns.team)
    alerts = (*findings.alerts, *more_alerts, *sources.contacts.alerts, *teamless)
    findings = findings.model_copy(update={"alerts": alerts})
    manifest = make_manifest(run.settings, sources.tables, scored.snapshot.content, run.stopwatch)
    summary = summarise(scored.job, scored.tally, findings, manifest, run.last, run.settings, run.as_of)
    set_aside = events_set_aside(sources.snapshot)
    return summary.model_copy(update={"funnel": sources.contacts.funnel, "events_set_aside": set_aside})


def write_pages(run: Run, scored: Scored, summary: Summary) -> Summary:
    """Returns the summary, with one more alert if there can be no PDF."""
    if not run.options.pages:
        return summary
    week = run.week
    words = with_event_titles(translator(run.settings), scored.job.predictor.model.cleaning)
    if no_pdf := write_page(week.path / "report.html", report_html(summary, run.settings, words)):
        summary = summary.with_alerts(no_pdf)
    (week.path / "drift.html").write_text(drift_html(summary, run.settings), encoding="utf-8")
    return summary


def record(run: Run, scored: Scored, findings: Findings, progress: Progress, summary: Summary) -> None:
    run.stopwatch.lap("render")
    summary.manifest.timings.update(run.stopwatch.timings)
    people, listed = summary.population, summary.list
    state = WeekState(
        as_of=run.as_of,
        created=summary.manifest.created,
        model=summary.model,
        snapshot=scored.snapshot,
        horizon_days=run.settings.model.horizon_days,
        control_share=scored.job.policy.calling.control_share,
        totals=Totals(
            customers=people.customers,
            calls=listed.calls,
            expected_gain=listed.expected_gain,
            mean_risk=people.mean_risk,
        ),
        findings=findings,
        progress=progress,
    )
    run.week.write(summary, state)


def announce(run: Run, published: WeekFolder) -> None:
    if run.options.pages:
        rows = published.summary.rows
        counts = (f"{count:,}" for count in (rows.read, rows.scored, rows.duplicates, rows.rejected))
        log.info("Read %s rows: %s customers scored, %s duplicates, %s rejected.", *counts)
        log.info(headline(published.summary, run.settings))
        log.info("Report: %s\nList:   %s", max(published.path.glob("report.*")), published.calling_list)
        for alert in published.summary.alerts:
            log.warning("Alert (%s): %s", alert.kind, alert.message)
