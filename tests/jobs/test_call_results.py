"""What agents hand back fails safe."""

import bz2
import gzip
import lzma
import shutil
from compression import zstd
from datetime import timedelta

import polars as pl
import pytest

from config.errors import InputError
from config.loading import load_settings
from jobs.contacts.result_files import result_files, seal_workbook
from jobs.contacts.results import read_results
from pipeline.policy.results import RESULTS
from pipeline.report.translation import translator
from pipeline.report.workbook_words import headings, result_words
from tests.contacts import fill_in, write
from tests.weeks import MONDAY, calls, configure, decided, run, summary


@pytest.fixture
def read(workspace, tmp_path):
    def read(*lines):
        write(workspace, "results/2027-W01.csv", *lines)
        return read_results(load_settings(workspace / "callsheet.toml"), [], tmp_path).frame["result"].to_list()

    return read


def test_only_a_whole_phrase_is_understood(read):
    meanings = {
        " Not  Reached.": "not reached",
        "NO ANSWER": "not reached",
        "Don’t call": "do not call",
        "declined, remove from list": "do not call",
        "No volver a llamar": "do not call",
        "no answer, wife says no more calls": "do not call",
        "não quer receber ligações": "do not call",
        "no answer, deceased": "unclear",
        "bitte nicht mehr anrufen": "unclear",
        "refused": "unclear",
        "?": "unclear",
    }
    rows = (f'C{number},"{typed}"' for number, typed in enumerate(meanings))
    assert read("customer_id,result", *rows) == list(meanings.values())


def test_notes_and_dates_can_only_hold_a_customer_back(read):
    rows = ["A,declined,,said never to ring again", "B,not reached,,no contesta; llamar mañana", "C,,next week,"]
    rows += [
        "D,,2027-02-01,",
        "E,call back,03/04/2027,",
        "F,,,no me llamen más",
        "G,,,doesn't answer the phone",
        "H,,,não contatado",
    ]
    meant = ["do not call", "not reached", "unclear", "call back", "unclear", "do not call"]
    assert read("customer_id,result,call_back,notes", *rows) == meant


@pytest.mark.parametrize("language", ["es", "pt"])
def test_a_workbook_in_any_shipped_language_is_understood_whatever_the_settings(read, workspace, language):
    settings = load_settings(workspace / "callsheet.toml")
    words = translator(
        settings.model_copy(update={"report": settings.report.model_copy(update={"language": language})})
    )
    header = ",".join(headings(words)[name] for name in ("customer_id", "result"))
    assert read(header, *(f"C1,{word}" for word in result_words(words).values())) == list(RESULTS)


def test_other_text_holds_a_customer_until_it_is_corrected_and_the_alert_names_file_and_row(workspace):
    configure(workspace, "[calling]\ncooldown_days = 0")
    refused, vague, corrected, *_ = calls(run(workspace))["customer_id"]
    write(workspace, "results/a.csv", "customer_id;result", f"{refused};No volver a llamar", f"{corrected};hmm")
    write(workspace, "results/b.csv", "customer_id;result", f"{vague};no answer, ask his son")
    second = run(workspace, week=1)
    assert decided(second, "do_not_call") == {refused, vague, corrected}
    alerts = {alert.subject: alert.message for alert in second.summary.alerts}
    assert "not understood in row 3." in alerts["results/a.csv"] and "refusal in row 2." in alerts["results/a.csv"]
    assert "results/b.csv has a result or a call-back date that is not understood in row 2." in alerts["results/b.csv"]

    write(workspace, "results/a.csv", "customer_id;result", f"{refused};declined", f"{corrected};declined")
    (workspace / "results" / "b.csv").unlink()
    third = run(workspace, week=2)
    assert (decided(third, "do_not_call"), third.summary.alerts) == ({refused, vague}, ())


@pytest.mark.parametrize(("heading", "is_sealed"), [("Resultado", False), ("Result", True), ("what they said", True)])
def test_a_refusal_typed_into_the_csv_list_is_never_passed_over(workspace, heading, is_sealed):
    week = run(workspace)
    if is_sealed:
        week.workbook.touch()
        seal_workbook(week)
    settings = load_settings(workspace / "callsheet.toml")
    assert not list(result_files(settings, [week]))
    calls(week).head(1).with_columns(pl.lit("do not call").alias(heading)).write_csv(week.calling_list)
    if heading.startswith("Result"):
        assert read_results(settings, [week], workspace).frame["result"].to_list() == ["do not call"]
    else:
        with pytest.raises(InputError, match="seems to hold refusals"):
            read_results(settings, [week], workspace)


@pytest.mark.parametrize(("suffix", "packing"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_packed_results_are_read_and_stop_the_run_when_cut_off(workspace, suffix, packing):
    file, packed = workspace / f"results/calls.csv.{suffix}", packing.compress(b"customer_id,result\nC1,do not call\n")
    file.parent.mkdir()
    file.write_bytes(packed)
    settings = load_settings(workspace / "callsheet.toml")
    assert read_results(settings, [], workspace).frame["result"].to_list() == ["do not call"]
    file.write_bytes(packed[:-9])
    with pytest.raises(InputError, match="may hold refusals"):
        read_results(settings, [], workspace)


def test_a_copy_beside_the_workbook_is_read_and_redo_and_call_backs_honour_it(workspace):
    first = run(workspace, pages=True)
    accepted, missed, later, refused, *_ = listed = calls(first)["customer_id"]
    rows = [{"result": "accepted"}, {"result": "not reached"}, {"call_back": MONDAY + timedelta(10)}]
    copy = shutil.copy(first.workbook, first.path / "calling_list (2).xlsx")
    fill_in(copy, [*rows, {"result": "declined", "notes": "Asked us to stop calling"}])

    redone = run(workspace, redo=True)
    assert decided(redone, "call") == set(listed) - {accepted, later, refused}
    shutil.rmtree(workspace / "replaced")
    second = run(workspace, week=1)
    assert (decided(second, "call"), decided(second, "do_not_call")) == ({missed}, {refused})
    counts = {"tried": 4, "reached": 3, "accepted": 1, "declined": 0, "refused": 1}
    assert summary(second)["funnel"]["weeks"] == [{"name": "2027-W01", "listed": len(listed), **counts}]

    file = workspace / "callsheet.toml"
    file.write_text(f"{file.read_text()}\n[costs]\noffer = 1e6\nlost_customer = 300\n")
    assert decided(run(workspace, week=2), "call") == {later}
    assert pl.read_csv(run(workspace, week=3).calling_list).is_empty()


def test_a_file_is_read_again_only_if_it_changed_needs_mending_or_the_ledger_lost_it(workspace):
    def read_in(week):
        inputs = summary(week)["manifest"]["inputs"]
        return sorted(one["name"] for role, one in inputs.items() if role.startswith("results"))

    first, second, third = calls(run(workspace))["customer_id"][:3]
    write(workspace, "results/sound.csv", "customer_id,result", f"{first},do not call")
    write(workspace, "results/unclear.csv", "customer_id,result", f"{second},hmm")
    assert read_in(run(workspace, week=1)) == ["sound.csv", "unclear.csv"]
    week = run(workspace, week=2)
    assert (read_in(week), first in decided(week, "do_not_call")) == (["unclear.csv"], True)
    write(workspace, "results/sound.csv", "customer_id,result", f"{third},do not call")
    assert {first, third} <= decided(run(workspace, week=3), "do_not_call")
    (workspace / "ledger" / "results.parquet").unlink()
    assert third in decided(run(workspace, week=4), "do_not_call")
