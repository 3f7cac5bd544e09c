"""Who has been sent what, and so what each recipient is still owed.

The records are kept beside the weeks, not in them: what somebody was told outlives `--redo` and a failed run.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from config.errors import CallsheetError
from config.settings import Settings
from jobs.delivery.errors import DeliveryError
from jobs.delivery.records import Delivery, Receipt, Receipts, Topic
from jobs.store.files import write_atomically
from jobs.store.week import WeekFolder
from jobs.store.workspace import Workspace
from pipeline.core.messages import Alert
from pipeline.core.weeks import week_name

WEBHOOK = "webhook"
"""Stands for the webhook wherever a recipient is named, since its URL is a secret."""
WEBHOOK_VARIABLE = "CALLSHEET_WEBHOOK_URL"


class DeliveryLog:
    """The receipts of one topic, oldest first."""

    def __init__(self, settings: Settings, topic: Topic) -> None:
        self._settings = settings
        self._topic = topic
        self._path = settings.folder / "deliveries" / f"{topic}.json"

    def owed(
        self, week: str, edition: str, standing: Sequence[Alert] = (), lasting: str = "", team: str = ""
    ) -> list[Delivery]:
        """`lasting` is a kind of condition that nobody is told has cleared, although it is not in `standing`."""
        recipients = self._recipients(team)
        receipts, drafts = self._read() if recipients else Receipts(), []
        for recipient in recipients:
            sent, unconfirmed = (_for(recipient, team, each) for each in (receipts.sent, receipts.unconfirmed))
            if self._topic == "database":
                # Each week has rows of its own there, while a person goes by the latest message.
                sent = [receipt for receipt in sent if receipt.week == week]
            last = sent[-1] if sent else None
            kept = [alert for alert in last.standing if alert.kind == lasting] if last else []
            corrects = any(each.week == week and each.edition != edition for each in [*sent[-1:], *unconfirmed])
            drafts.append(Delivery(self._topic, recipient, week, edition, (*standing, *kept), last, team, corrects))
        return [delivery for delivery in drafts if delivery.is_news]

    def weeks_standing(self) -> list[str]:
        """The weeks of the conditions that some recipient believes to hold."""
        sent = self._read().sent
        latest = [last for recipient in self._recipients() for last in _for(recipient, "", sent)[-1:]]
        return [last.week for last in latest if last.standing]

    def weeks_unconfirmed(self) -> set[str]:
        return {receipt.week for receipt in self._read().unconfirmed}

    def has_sent(self, edition: str) -> bool:
        """A message that may have arrived counts."""
        receipts = self._read()
        return any(receipt.edition == edition for receipt in (*receipts.sent, *receipts.unconfirmed))

    @contextmanager
    def recording(self, delivery: Delivery) -> Iterator[None]:
        """Wraps the sending. The intent is written first, so nothing is sent that cannot be recorded."""
        before = self._read()
        is_new = all(intent.message_key != delivery.key for intent in before.unconfirmed)
        intents = (*before.unconfirmed, delivery.receipt()) if is_new else before.unconfirmed
        self._write(before.sent, intents)
        try:
            yield
        except DeliveryError as fault:
            # The intent for a database stays, so that a later week's run makes up for this one.
            if not fault.may_have_arrived and self._topic != "database":
                self._write(self._read().sent, before.unconfirmed)
            raise
        self.record(delivery)

    def record(self, delivery: Delivery) -> None:
        receipts = self._read()
        others = [intent for intent in receipts.unconfirmed if intent.message_key != delivery.key]
        self._write((*receipts.sent, delivery.receipt()), others)

    def _recipients(self, team: str = "") -> tuple[str, ...]:
        email, output = self._settings.email, self._settings.output
        if self._topic == "database":
            return (f"{output.public_database} ({output.table_prefix}*)",) if output.database else ()
        if team:
            return self._settings.teams[team].agents if email else ()
        if self._topic == "report":
            return email.managers if email else ()
        if self._topic == "calling_list":
            return email.agents if email else ()
        return (email.ops if email else ()) + ((WEBHOOK,) if os.environ.get(WEBHOOK_VARIABLE) else ())

    def _read(self) -> Receipts:
        return Receipts.read(self._path) if self._path.exists() else Receipts()

    def _write(self, sent: Sequence[Receipt], unconfirmed: Sequence[Receipt]) -> None:
        try:
            write_atomically(self._path, Receipts(sent=tuple(sent), unconfirmed=tuple(unconfirmed)).as_json())
        except OSError as fault:
            raise DeliveryError(f"It cannot be recorded in {self._path.parent}: {fault.strerror}.") from None


def _for(recipient: str, team: str, receipts: Sequence[Receipt]) -> list[Receipt]:
    return [receipt for receipt in receipts if (receipt.recipient.lower(), receipt.team) == (recipient.lower(), team)]


def edition_of(week: WeekFolder) -> str:
    return week.state.created.isoformat()


def list_was_sent(week: WeekFolder, settings: Settings) -> bool:
    """Whether this edition's list may have reached any agent, by mail or through the database."""
    topics: tuple[Topic, ...] = "calling_list", "database"
    return any(DeliveryLog(settings, topic).has_sent(edition_of(week)) for topic in topics)


def owed_for(week: WeekFolder, settings: Settings) -> list[Delivery]:
    summary, edition, lists = week.summary, edition_of(week), DeliveryLog(settings, "calling_list")
    teams = [team.name for team in week.team_lists() if team.name in settings.teams]
    return [
        *DeliveryLog(settings, "report").owed(summary.week, edition),
        *lists.owed(summary.week, edition),
        *(delivery for team in teams for delivery in lists.owed(summary.week, edition, team=team)),
        *DeliveryLog(settings, "alerts").owed(summary.week, edition, summary.alerts),
        *_owed_to_database(week, settings),
    ]


def _owed_to_database(week: WeekFolder, settings: Settings) -> Iterator[Delivery]:
    """This week, and the others whose write failed or was cut short, unless they have been pruned since."""
    if not settings.output.database:
        return
    log = DeliveryLog(settings, "database")
    unfinished = log.weeks_unconfirmed() - {week.path.name}
    for each in [*(other for other in Workspace(settings).weeks() if other.path.name in unfinished), week]:
        if each.scores.exists():
            yield from log.owed(each.path.name, edition_of(each))


def is_superseded(week: WeekFolder, settings: Settings) -> bool:
    """Once a later week exists, this one's list and alerts are out of date and are not sent."""
    later = [other.path.name for other in Workspace(settings).weeks() if other.path.name > week.path.name]
    # A date mistyped months into the future must not silence the real weeks.
    soon = week_name(settings.today() + timedelta(weeks=8))
    return any(name <= soon or week.path.name > soon for name in later)


def still_wanted(owed: Sequence[Delivery], week: WeekFolder, settings: Settings) -> list[Delivery]:
    """A superseded week goes only to the database, where it cannot be taken for the latest."""
    is_current = not is_superseded(week, settings)
    return [delivery for delivery in owed if is_current or delivery.topic == "database"]


def pending(week: WeekFolder, settings: Settings) -> list[str]:
    """What a published week has yet to send, in words."""
    try:
        return [str(delivery) for delivery in still_wanted(owed_for(week, settings), week, settings)]
    except (CallsheetError, OSError) as fault:
        return [str(fault)]
