"""`[output] database`, on a real SQLite, PostgreSQL and MariaDB."""

import re
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.errors import CallsheetError
from config.loading import load_settings
from jobs.commands.erase import erase
from jobs.delivery.database.dialects import open_database
from jobs.delivery.database.tables import column_names
from jobs.delivery.database.writer import try_database
from jobs.delivery.dispatch import deliver
from jobs.delivery.receipts import pending
from pipeline.core.spreadsheets import write_csv
from tests.weeks import configure as add_settings
from tests.weeks import run

DIE_BEFORE_THE_LAST_TABLE = """
import os, pathlib, signal
from config.loading import load_settings
from jobs.delivery.database.dialects import Database
from jobs.delivery.dispatch import deliver
from jobs.store.workspace import Workspace

def execute(database, statement, *values, real=Database.execute):
    if statement.startswith("DELETE") and "weeks" in statement:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(database, statement, *values)

Database.execute = execute
settings = load_settings(pathlib.Path("callsheet.toml"))
deliver(Workspace(settings).weeks()[-1], settings)
"""


class Crm:
    """The tables of one test, as another program reads them."""

    def __init__(self, configure, url):
        self.url, self.prefix = url, f"t{secrets.token_hex(4)}_"
        output = f"[output]\ndatabase = '{url}'\ntable_prefix = '{self.prefix}'\ntimeout_seconds = 0.2\n"
        self.settings = load_settings(configure(output))

    def rows(self, query):
        with closing(open_database(self.settings).connection) as connection:
            cursor = connection.cursor()
            cursor.execute(query.replace("FROM ", f"FROM {self.prefix}"))
            return list(cursor.fetchall())

    def calls_by_week(self):
        return dict(self.rows("SELECT week, count(*) FROM calls GROUP BY week"))


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def crm(request, configure, monkeypatch):
    monkeypatch.setattr("jobs.delivery.database.tables.BATCH_ROWS", 300)
    return Crm(configure, "crm.db" if request.param == "sqlite" else request.getfixturevalue(f"{request.param}_url"))


def shortened(week, calls=5):
    pl.read_csv(week.calling_list, infer_schema=False).head(calls).write_csv(week.calling_list)
    return week


def test_the_tables_hold_what_the_files_hold_and_are_written_once(publish, crm):
    week = publish(1)
    assert deliver(week, crm.settings) == []
    scores = pl.read_parquet(week.scores / "*.parquet").select(pl.lit("2027-W01").alias("week"), pl.all())
    calls = pl.read_csv(week.calling_list, schema_overrides={"phone": pl.String})
    assert sorted(crm.rows("SELECT * FROM scores")) == sorted(scores.rows())
    assert sorted(row[1:] for row in crm.rows("SELECT * FROM calls")) == calls.rows()
    assert crm.rows("SELECT week, model, calls FROM weeks") == [("2027-W01", week.summary.model.id, len(calls))]
    assert deliver(shortened(week), crm.settings) == pending(week, crm.settings) == []
    assert crm.calls_by_week() == {"2027-W01": len(calls)}
    assert "s3cret" not in (crm.settings.folder / "deliveries" / "database.json").read_text()
    assert "s3cret" not in crm.settings.model_dump_json()


def test_a_redone_week_replaces_its_own_rows_even_after_a_later_week(publish, crm):
    for number, calls in (1, 9), (2, 7), (1, 0):
        assert deliver(shortened(publish(number), calls), crm.settings) == []
    assert crm.calls_by_week() == {"2027-W02": 7}
    assert crm.rows("SELECT count(*) FROM scores") == [(2000,)]


def test_new_columns_are_added_and_users_names_and_text_stay_text(publish, crm):
    deliver(shortened(publish(1)), crm.settings)
    texts = ["'); DROP TABLE x; --", "=1+1", "'quoted", "007", "\\.", 'a,"b"\r\n%s %(c)s ?', "基本 😀", "a\0b", None]
    headers = ['x" TEXT); DROP TABLE `y`; --', "100%s", "Select", "Week", "Año", "ano", "問い合わせ" * 9, "xmin", "😀"]
    week = publish(2)
    calls = pl.read_csv(week.calling_list).head(len(texts)).select("rank", "customer_id")
    write_csv(week.calling_list, [calls.with_columns(pl.Series(header, texts) for header in headers)])
    for part in week.scores.iterdir():
        pl.read_parquet(part).with_columns(lift=float("nan"), is_new=True).write_parquet(part)
    assert deliver(week, crm.settings) == []
    rows = sorted(crm.rows("SELECT * FROM calls WHERE week = '2027-W02'"))
    assert [row[-len(headers) :] for row in rows] == [(text and text.replace("\0", ""),) * 9 for text in texts]
    added = crm.rows("SELECT DISTINCT week, lift, is_new FROM scores ORDER BY week")
    assert added == [("2027-W01", None, None), ("2027-W02", None, True)]


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a 2", "week", "é" * 70, "é" * 71])))
def test_any_headers_become_distinct_plain_names(headers):
    names = column_names(headers)
    assert len({"week", *names}) == len(headers) + 1
    assert all(re.fullmatch(r"\w+", name) and len(name.encode()) <= 63 for name in names)


def test_a_kill_during_the_write_leaves_the_old_week_and_the_next_run_finishes_it(publish, crm, workspace):
    deliver(shortened(publish(1), 9), crm.settings)
    week = shortened(publish(1), 4)
    command = [sys.executable, "-c", DIE_BEFORE_THE_LAST_TABLE]
    assert subprocess.run(command, cwd=workspace).returncode == -signal.SIGKILL
    assert crm.calls_by_week() == {"2027-W01": 9} and crm.rows("SELECT count(*) FROM scores") == [(1000,)]
    assert len(pending(week, crm.settings)) == 1
    assert deliver(week, crm.settings) == []
    assert crm.calls_by_week() == {"2027-W01": 4} and crm.rows("SELECT count(*) FROM scores") == [(1000,)]


def test_a_week_that_met_a_locked_table_is_written_by_the_next_weeks_run(publish, crm):
    deliver(shortened(publish(1)), crm.settings)
    other = open_database(crm.settings)
    with closing(other.connection):
        other.begin()
        other.execute(f"DELETE FROM {crm.prefix}calls")
        (cause,) = deliver(shortened(publish(1), 3), crm.settings)
    assert "lock" in cause.lower() and "s3cret" not in cause
    assert deliver(shortened(publish(2)), crm.settings) == []
    assert crm.calls_by_week() == {"2027-W01": 3, "2027-W02": 5}


def test_erase_deletes_the_customers_rows_in_every_week_and_not_those_of_an_id_like_theirs(publish, crm):
    someone = pl.read_csv(publish(1).calling_list)[0, "customer_id"]
    for number in 1, 2:
        week = publish(number)
        (part,) = week.scores.iterdir()
        scores = pl.read_parquet(part)
        pl.concat([scores, scores.head(1).with_columns(customer_id=pl.lit(someone.lower()))]).write_parquet(part)
        deliver(shortened(week), crm.settings)
    assert "4 rows of the database" in erase(crm.settings, someone)
    left = crm.rows("SELECT customer_id FROM scores")
    assert len(left) == 2000 and (someone,) not in left and (someone.lower(),) in left
    assert crm.calls_by_week() == {"2027-W01": 4, "2027-W02": 4}
    assert not any(someone.encode() in file.read_bytes() for file in crm.settings.folder.glob("crm.db"))


def test_an_erasure_that_the_database_refuses_says_so_and_can_be_run_again(publish, configure, callsheet, workspace):
    crm, week = Crm(configure, "crm.db"), shortened(publish(1))
    deliver(week, crm.settings)
    someone, other = pl.read_csv(week.calling_list)[0, "customer_id"].lower(), open_database(crm.settings)
    with closing(other.connection):
        other.begin()
        assert "erase again" in callsheet("erase", someone, cwd=workspace, status=1).stderr
    erase(crm.settings, someone)
    assert crm.calls_by_week() == {"2027-W01": 4}


def test_weeks_that_the_workspace_prunes_lose_their_customers_in_the_database_too(publish, crm, workspace):
    deliver(shortened(publish(1)), crm.settings)
    add_settings(workspace, "[storage]\nkeep_weeks = 1")
    for week in 40, 41:
        run(workspace, week)
    assert "2027-W01" not in crm.calls_by_week() and crm.calls_by_week()["2027-W41"] > 0
    assert crm.rows("SELECT count(*) FROM scores") == [(2000,)] and crm.rows("SELECT count(*) FROM weeks") == [(3,)]


def test_check_and_a_dry_run_leave_the_database_as_it_is(publish, crm):
    assert "s3cret" not in try_database(crm.settings)
    week = shortened(publish(1))
    assert deliver(week, crm.settings, dry_run=True) == []
    assert not (crm.settings.folder / "crm.db").exists()
    with pytest.raises(Exception, match=r"no such table|exist"):
        crm.calls_by_week()
    deliver(week, crm.settings)
    assert "lets this user write" in try_database(crm.settings)
    assert crm.calls_by_week() == {"2027-W01": 5}


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_check_finds_a_user_who_may_not_write_and_a_wrong_password_stays_pending(publish, configure, request, server):
    owner = Crm(configure, request.getfixturevalue(f"{server}_url"))
    reader, database = f"{owner.prefix}reader", open_database(owner.settings)
    with closing(database.connection):
        if server == "postgres":
            database.execute(f"CREATE USER {reader} PASSWORD 'pw'")
        else:
            database.execute(f"GRANT SELECT ON * TO {reader}@'127.0.0.1' IDENTIFIED BY 'pw'")
        database.connection.commit()
    with pytest.raises(CallsheetError, match="denied"):
        try_database(Crm(configure, re.sub("//.*@", f"//{reader}:pw@", owner.url)).settings)
    (cause,) = deliver(publish(1), Crm(configure, owner.url.replace("s3cret", "wr0ng")).settings)
    assert "login" in cause and "wr0ng" not in cause


def test_a_file_that_cannot_be_written_is_named_and_a_pruned_week_is_let_go(publish, configure):
    settings = Crm(configure, "absent/crm.db").settings
    with pytest.raises(CallsheetError, match=r"folder of absent/crm\.db is missing"):
        try_database(settings)
    week = publish(1)
    assert "absent/crm.db cannot be opened" in deliver(week, settings)[0]
    shutil.rmtree(week.scores)
    assert pending(week, settings) == []
