"""`callsheet erase`: removes a customer from all that Callsheet has stored, but for a hash that keeps them uncalled."""

import shutil

import polars as pl

from config.errors import CallsheetError, SettingsError
from config.settings import Settings
from jobs.contacts.accounts import note_accounts
from jobs.contacts.ledger_lists import Lists
from jobs.contacts.result_sheets import Vocabulary
from jobs.contacts.standing import is_about
from jobs.delivery.database.writer import erase_rows
from jobs.store.erasing import erase_from
from jobs.store.ledger import Ledger
from jobs.store.lookup import lines_of_account, spellings
from jobs.store.workspace import Workspace
from pipeline.core.columns import ACCOUNT, KEY
from pipeline.core.ids import match_keys
from pipeline.core.keys import id_keys
from pipeline.policy.ledger import ERASED, FILE, MATCH, ORIGIN, REFUSALS, SEEN_ON, conform
from pipeline.policy.refusals import HAS_ACCOUNT, IS_ACCOUNT
from pipeline.report.workbook_words import CUSTOMER_ID


def erase(settings: Settings, typed: str) -> str:
    """An id that is no customer's but an account's stands for all of its lines.

    The refusal is written first, so an erasure that is cut short is safe, and can be run again.
    """
    if settings.columns.id is None or not (typed := typed.strip()):
        raise SettingsError("Erasing needs columns.id, and a customer's id.")
    workspace = Workspace(settings)
    with workspace.lock():
        lists = Lists(workspace)
        lists.save()
        spelled = spellings(workspace.editions(), typed)
        lines = [] if spelled else lines_of_account(workspace.editions(), typed)
        ids = pl.Series(lines or [typed, *spelled]).unique(maintain_order=True)
        _keep_only_a_refusal(workspace, ids)
        # The database comes before the weeks, which a second try needs in order to find the ids again.
        rows = f" and {_erase_from_database(settings, ids):,} rows of the database" if settings.output.database else ""
        files = _erase_from_files(workspace, lists, ids)
    who = f"the lines of account {typed} ({', '.join(lines)})" if lines else typed
    return (
        f"Erased {who} from {files:,} of the workspace's files{rows}. They will not be listed again.\n"
        f"Your exports, the folder {settings.calling.results}, copies saved as CSV, mail "
        "and backups are as they were. While the snapshot has the customer, each new week scores them."
    )


def _erase_from_database(settings: Settings, ids: pl.Series) -> int:
    try:
        return erase_rows(ids, settings)
    except CallsheetError as fault:
        raise CallsheetError(
            f"{fault} The customer will not be listed again, but nothing is erased yet. Mend this, and erase again."
        ) from None


def _erase_from_files(workspace: Workspace, lists: Lists, ids: pl.Series) -> int:
    shutil.rmtree(workspace.trial, ignore_errors=True)
    folders = workspace.runs, workspace.replaced, workspace.models
    files = [*(file for folder in folders for file in sorted(folder.rglob("*"))), *map(lists.file, lists.editions)]
    headings = Vocabulary.of(workspace.settings).headings[CUSTOMER_ID]
    return sum(erase_from(file, ids, headings) for file in files if file.is_file())


def _keep_only_a_refusal(workspace: Workspace, ids: pl.Series) -> None:
    ledger, keys = Ledger.open(workspace), pl.Series(KEY, id_keys(ids))
    theirs = pl.any_horizontal(map(is_about, ids))
    earlier = pl.concat(frame.filter(theirs, HAS_ACCOUNT)[ACCOUNT] for frame in (ledger.refusals, ledger.results))
    refusal = pl.DataFrame([keys, pl.Series(MATCH, match_keys(ids))]).with_columns(
        pl.lit(ERASED).alias(ORIGIN),
        pl.lit("`callsheet erase`").alias(FILE),
        pl.lit(workspace.settings.today()).alias(SEEN_ON),
        pl.lit(earlier.first(), pl.UInt64).alias(ACCOUNT),
    )
    own = pl.col(KEY).is_in(keys.implode())
    ledger.refusals = pl.concat([ledger.refusals.filter(~own | IS_ACCOUNT), conform(refusal, REFUSALS)])
    ledger.departures, ledger.results = ledger.departures.filter(~own), ledger.results.filter(~own)
    for week in workspace.weeks()[-1:]:
        note_accounts(ledger, week)
    ledger.save()
