"""Sends each delivery by its channel and records it, or writes it to a folder for a dry run."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from config.errors import CallsheetError
from config.settings import Settings
from jobs.delivery.failure_log import FailureLog
from jobs.delivery.mail import build_message
from jobs.delivery.receipts import WEBHOOK, DeliveryLog
from jobs.delivery.records import Delivery
from jobs.delivery.smtp import MailServer
from jobs.logs import log
from jobs.store.week import WeekFolder
from pipeline.report.mail import MailText, agents_mail, managers_mail, ops_mail


def send(deliveries: Sequence[Delivery], settings: Settings, week: WeekFolder | None = None) -> list[str]:
    """Returns what did not go out, and why. One recipient's fault never holds up another."""
    unsent = []
    server = MailServer(settings.email, settings.folder) if settings.email else None
    for delivery in deliveries:
        try:
            with _log_of(delivery, settings).recording(delivery):
                _send_one(delivery, settings, week, server)
            log.info("Sent the %s.", delivery)
        except (CallsheetError, OSError) as fault:
            unsent.append(f"{delivery}: {fault}")
    if server:
        server.close()
    return unsent


def _log_of(delivery: Delivery, settings: Settings) -> DeliveryLog:
    return FailureLog(settings) if delivery.topic == "failure" else DeliveryLog(settings, delivery.topic)


def _send_one(delivery: Delivery, settings: Settings, week: WeekFolder | None, server: MailServer | None) -> None:
    if week and delivery.topic == "database":
        from jobs.delivery.database.writer import write_week

        write_week(WeekFolder(week.path.with_name(delivery.week)), settings)
        return
    words, attachment = _contents(delivery, settings, week)
    if settings.email and server and delivery.recipient != WEBHOOK:
        server.send(build_message(delivery, words, attachment, settings.email), delivery.recipient)
    else:
        from jobs.delivery import chat

        chat.post(words)


def preview(deliveries: Sequence[Delivery], settings: Settings, week: WeekFolder) -> None:
    folder = week.path / "mail"
    folder.mkdir(exist_ok=True)
    for number, delivery in enumerate(deliveries, start=1):
        words, attachment = _contents(delivery, settings, week)
        name = re.sub(r"[^\w@.-]", "_", f"{number}-{delivery.topic}-{delivery.recipient}")
        if settings.email and delivery.recipient != WEBHOOK:
            (folder / f"{name}.eml").write_bytes(build_message(delivery, words, attachment, settings.email).as_bytes())
        else:
            from jobs.delivery.chat import slack_body

            (folder / f"{name}.json").write_text(json.dumps(slack_body(words)))


def _contents(delivery: Delivery, settings: Settings, week: WeekFolder | None) -> tuple[MailText, Path | None]:
    if week and delivery.topic == "report":
        pdf = week.path / "report.pdf"
        report = pdf if pdf.exists() else pdf.with_suffix(".html")
        return managers_mail(week.summary, settings, corrected=delivery.is_correction), report
    if week and settings.email and delivery.topic == "calling_list":
        team = {each.name: each for each in week.team_lists()}[delivery.team] if delivery.team else None
        files = team or week
        calls = files.workbook if files.workbook.exists() else files.calling_list
        fits = calls.stat().st_size <= settings.email.max_attachment_mb * 1e6
        location = None if fits else str(calls)
        words = agents_mail(week.summary, settings, location, corrected=delivery.is_correction, team=team)
        return words, calls if fits else None
    return ops_mail(delivery.week, delivery.started, delivery.cleared, settings), None
