import errno
import os
import shutil
from datetime import timedelta

import pytest

from config.errors import BusyError, InputError
from config.loading import load_settings
from jobs.delivery.heartbeat import UndeliveredError, signalling
from jobs.store.workspace import Workspace

START, DONE, FAILED = "/s3cret/start?key=1", "/s3cret?key=1", "/s3cret/fail?key=1"


@pytest.fixture
def run(configure):
    settings = load_settings(configure())

    def run(fault=None, weeks_ago=0):
        try:
            with signalling(settings, settings.today() - timedelta(weeks=weeks_ago)):
                if fault:
                    raise fault
        except Exception as raised:
            assert raised is fault

    return run


def subjects(web):
    return [each["text"].splitlines()[0].partition(". ")[2] for each in web.posts]


def test_a_failure_is_told_once_and_its_end_once_while_the_heartbeat_hears_every_run(run, web):
    for fault in None, InputError("Bad."), InputError("Worse."), None, None:
        run(fault)
    assert subjects(web) == ["Needs attention: failed run", "Cleared: failed run"]
    assert web.beats == [START, DONE, START, FAILED, START, FAILED, START, DONE, START, DONE]


def test_a_failure_that_could_not_be_told_is_told_at_the_next(run, web):
    web.status = 404
    run(InputError("Bad."))
    web.status, web.posts = 200, []
    run(InputError("Bad."))
    assert subjects(web) == ["Needs attention: failed run"]


def test_a_failed_run_does_not_clear_a_pending_delivery(run, web):
    run(UndeliveredError("2027-W01", ["report to a@example.com"]))
    run(InputError("Bad."))
    assert "Cleared" not in web.posts[1]["text"]


def test_a_success_for_an_earlier_week_does_not_clear_a_failure(run, web):
    run(InputError("Bad."), weeks_ago=1)
    run(weeks_ago=2)
    assert (subjects(web), web.beats) == (["Needs attention: failed run"], [START, FAILED])
    run(weeks_ago=1)
    assert subjects(web)[1:] == ["Cleared: failed run"]


def test_a_failure_for_a_date_far_ahead_is_cleared_by_todays_run(run, web):
    run(InputError("Bad."), weeks_ago=-500)
    run()
    assert subjects(web) == ["Needs attention: failed run", "Cleared: failed run"]


def test_a_run_for_a_week_before_the_newest_is_no_sign_of_life(run, web, configure):
    settings = load_settings(configure())
    Workspace(settings).week(settings.today()).path.mkdir(parents=True)
    run(weeks_ago=1)
    assert web.beats == []


def test_a_second_run_at_once_is_no_failure(run, web):
    run(BusyError("Busy."))
    assert (web.posts, web.beats) == ([], [START])


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (
            InputError("'monthly_bill' can't hold 'Ana', \"O'Brien\" or 'a\\'b'."),
            "'monthly_bill' can't hold […], […] or […].",
        ),
        (InputError("https://example.com/Ana?token=1 is down."), "[URL] is down."),
        (KeyError("Ana"), "An unexpected KeyError stopped the run."),
        (OSError(errno.ENOSPC, "No space left on device", "Ana.csv"), "No space left on device."),
    ],
)
def test_ops_learn_the_cause_but_nothing_from_a_file(run, web, fault, told):
    run(fault)
    assert told in web.posts[0]["text"] and "Ana" not in web.posts[0]["text"]


@pytest.mark.parametrize("url", ["{live}", "s3cret", "http://[s3cret", "http://127.0.0.1:s3cret/", "{live} s3cret"])
def test_a_dead_heartbeat_is_a_warning_that_keeps_its_url_secret(run, web, monkeypatch, url):
    warnings, web.status = [], 500
    monkeypatch.setenv("CALLSHEET_HEARTBEAT_URL", url.format(live=os.environ["CALLSHEET_HEARTBEAT_URL"]))
    monkeypatch.setattr("jobs.logs.log.warning", lambda text, *parts: warnings.append(text % parts))
    run()
    assert len(warnings) == 2 and "s3cret" not in "".join(warnings)


def test_a_headless_file_reaches_ops_without_its_first_customer_even_if_deliveries_cannot_be_written(
    callsheet, workspace, configure, post
):
    post.start()
    (workspace / "deliveries").write_text("")
    configure(post.table())
    _, first, *rest = (workspace / "customers.csv").read_text().splitlines()
    (workspace / "customers.csv").write_text("\n".join([first, *rest]))
    callsheet("run", cwd=workspace, status=1)
    (message,) = post.to("ops")
    told = message.get_body("plain").get_content()
    assert "customers.csv" in told and not any(cell in told for cell in first.split(",")[:2])


def test_ops_hear_once_of_a_failure_and_of_its_end_while_deliveries_cannot_be_written(run, web, workspace):
    (workspace / "deliveries").write_text("")
    for _ in range(2):
        run(InputError("Bad."))
    (workspace / "deliveries").unlink()
    run()
    assert subjects(web) == ["Needs attention: failed run", "Cleared: failed run"]
    assert not (workspace / ".callsheet" / "failure.json").exists()


def test_ops_hear_of_a_failure_even_where_nothing_can_be_written(run, web, workspace):
    shutil.rmtree(workspace / ".callsheet")
    for name in "deliveries", ".callsheet":
        (workspace / name).write_text("")
    run(OSError(errno.ENOSPC, "No space left on device"))
    assert subjects(web) == ["Needs attention: failed run"]


def test_damaged_receipts_do_not_silence_a_failure(run, web, workspace):
    (workspace / "deliveries").mkdir()
    (workspace / "deliveries" / "failure.json").write_text("{")
    for _ in range(2):
        run(InputError("Bad."))
    assert subjects(web) == ["Needs attention: failed run"]


@pytest.mark.parametrize(("reply", "said"), [("OK", 0), ("OK (not found)", 2), ("OK (rate limited)", 2)])
def test_a_ping_that_healthchecks_takes_but_ignores_is_a_warning(run, web, monkeypatch, reply, said):
    warnings, web.reply = [], reply
    monkeypatch.setattr("jobs.logs.log.warning", lambda text, *parts: warnings.append(text % parts))
    run()
    assert [reply in warning for warning in warnings] == [True] * said
