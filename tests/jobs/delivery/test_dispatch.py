import email
import email.policy
from datetime import date

import polars as pl
import pytest

from config.loading import load_settings
from jobs.delivery.dispatch import deliver
from jobs.delivery.receipts import DeliveryLog, list_was_sent, pending
from jobs.store.week import WeekFolder
from jobs.weekly import Options, run_week
from pipeline.core.messages import Alert

RUN = ("run", "--as-of", "2027-01-04")
AGE = Alert(kind="input_drift", subject="age", message="Customers are older.")
PLAN = Alert(kind="input_drift", subject="plan", message="Plans have shifted.")


@pytest.fixture
def settings(configure, post):
    return load_settings(configure(post.table()))


def text(message):
    return message.get_body("plain").get_content()


def attached(message):
    return {part.get_filename(): part.get_payload(decode=True) for part in message.iter_attachments()}


def test_a_server_that_is_down_and_then_refuses_one_address_leaves_everybody_one_message(
    callsheet, workspace, configure, post, publish
):
    settings = load_settings(configure(post.table(agents=["ana@example.com", "ben@example.com"])))
    week = publish(1)
    assert ["cannot be reached" in cause for cause in deliver(week, settings)] == [True] * 3
    post.start()
    post.replies["ana@example.com"] = ["550 No such user"]
    assert "550 No such user" in callsheet(*RUN, cwd=workspace, status=3).stderr
    shown = callsheet("status", cwd=workspace).stdout
    assert "calling list to ana@example.com" in shown and "ben@" not in shown
    assert deliver(week, settings) == []
    assert [len(post.to(name)) for name in ("managers", "ana", "ben", "ops")] == [1, 1, 1, 0]


def test_managers_get_the_pdf_agents_the_workbook_and_only_agents_a_customer(publish, settings, post):
    post.start()
    week = publish(1, AGE)
    assert deliver(week, settings) == deliver(week, settings) == pending(week, settings) == []
    (managers,), (agents,), (ops,) = map(post.to, ["managers", "agents", "ops"])
    assert attached(managers) == {"report.pdf": (week.path / "report.pdf").read_bytes()}
    assert attached(agents) == {"calling_list.xlsx": week.workbook.read_bytes()}
    assert attached(ops) == {} and AGE.message in text(ops)
    assert str(week.summary.list.calls) in managers["Subject"]
    words = "".join(each.get_body(kind).get_content() for each in (managers, ops) for kind in ("plain", "html"))
    assert not any(customer in words for customer in pl.read_csv(week.calling_list)["customer_id"])


def test_without_pdf_and_workbook_the_html_and_the_csv_are_sent(publish, settings, post):
    post.start()
    week = publish(1)
    (week.path / "report.pdf").unlink()
    week.workbook.unlink()
    deliver(week, settings)
    assert list(attached(post.to("managers")[0])) == ["report.html"]
    assert attached(post.to("agents")[0]) == {"calling_list.csv": week.calling_list.read_bytes()}


def test_a_list_too_large_to_attach_is_sent_as_its_location(publish, configure, post):
    post.start()
    week = publish(1)
    deliver(week, load_settings(configure(post.table(max_attachment_mb=0.001))))
    (message,) = post.to("agents")
    assert attached(message) == {} and str(week.workbook) in text(message)


def test_a_later_attempt_has_the_same_message_id(publish, settings, post):
    post.start()
    post.data_replies = ["554 Not now"] * 3
    week = publish(1, AGE)
    assert len(deliver(week, settings)) == 3
    assert deliver(WeekFolder(week.path), settings) == []
    ids = [message["Message-ID"] for message in post.offered]
    assert ids[:3] == ids[3:] and len(set(ids)) == 3


def test_a_redone_week_is_marked_corrected_only_for_those_who_had_the_first(publish, settings, post):
    post.start()
    post.replies["managers@example.com"] = ["550 Full"]
    deliver(publish(1, AGE), settings)
    deliver(publish(1, AGE), settings)
    (first, second), (report,) = post.to("agents"), post.to("managers")
    assert [each["Subject"].startswith("Corrected") for each in (first, second, report)] == [False, True, False]
    assert first["Message-ID"] != second["Message-ID"] and "Stop using" in text(second)
    assert len(post.to("ops")) == 1


def test_an_earlier_week_is_never_sent_once_a_later_one_is_published(publish, settings, post):
    post.start()
    old, new = publish(1), publish(2)
    assert pending(old, settings) == deliver(old, settings) == deliver(new, settings) == []
    assert ["2027-W02" in message["Subject"] for _, message in post.inbox] == [True, True]


def test_ops_hear_of_a_condition_when_it_starts_and_when_it_clears_across_undelivered_weeks(
    publish, settings, post, web
):
    deliver(publish(1, AGE), settings)
    post.start()
    reworded = AGE.model_copy(update={"message": "Customers are older still."})
    for number, alerts in {2: [AGE], 3: [reworded], 6: [reworded, PLAN], 7: [PLAN], 8: [], 9: [], 10: [AGE]}.items():
        assert deliver(publish(number, *alerts), settings) == []
    told = [(str(each["Subject"]).split(":")[0], "older" in text(each)) for each in post.to("ops")]
    assert told == [
        ("Callsheet 2027-W02. Needs attention", True),
        ("Callsheet 2027-W06. Needs attention", False),
        ("Callsheet 2027-W07. Cleared", True),
        ("Callsheet 2027-W08. Cleared", False),
        ("Callsheet 2027-W10. Needs attention", True),
    ]
    assert [each["text"].split()[1] for each in web.posts] == [f"2027-W{n:02}." for n in (1, 6, 7, 8, 10)]


def test_a_promotion_is_told_once_and_never_cleared(publish, configure, web):
    settings = load_settings(configure())
    deliver(publish(1, Alert(kind="model_promoted", message="A new model.")), settings)
    assert deliver(publish(2), settings) == []
    assert len(web.posts) == 1
    assert "when it clears" not in web.posts[0]["text"]


def test_the_webhook_works_without_mail_and_its_text_cannot_call_a_channel(publish, configure, web):
    deliver(publish(1, Alert(kind="input_drift", message="<!channel> R&D")), load_settings(configure()))
    assert "&lt;!channel&gt; R&amp;D" in web.posts[0]["text"]


@pytest.mark.parametrize("status", [302, 404, 503])
def test_a_webhook_that_does_not_take_the_alert_stays_pending_and_secret(publish, configure, workspace, web, status):
    week, settings, web.status = publish(1, AGE), load_settings(configure()), status
    assert deliver(week, settings) == [f"alerts to webhook: CALLSHEET_WEBHOOK_URL answered with status {status}."]
    web.status = 200
    assert deliver(week, settings) == []
    assert "s3cret" not in (workspace / "deliveries" / "alerts.json").read_text()


@pytest.mark.parametrize("company", ["Ñandú\\r\\nBcc: x@example.com", "=?utf-8?q?a=0D=0ABcc:_x@example.com?="])
def test_a_company_name_adds_no_header(publish, configure, post, company):
    post.start()
    own = configure(f'[report]\ncompany = "{company}"\ntemplates = "own"\n' + post.table()).with_name("own")
    (own / "mail").mkdir(parents=True)
    (own / "mail" / "managers.txt").write_text('{% set subject = company %}{% set heading, points = "", [] %}')
    assert deliver(publish(1), load_settings(own.with_name("callsheet.toml"))) == []
    (message,) = post.to("managers")
    assert "Bcc" not in message and "x@example.com" in message["Subject"]


def test_a_damaged_record_is_named_and_nothing_is_sent_twice(publish, settings, workspace, post):
    post.start()
    deliver(week := publish(1), settings)
    (workspace / "deliveries" / "report.json").write_text("{")
    assert "report.json is damaged" in deliver(week, settings)[0]
    assert len(post.inbox) == 2


def test_a_dry_run_writes_the_messages_and_tells_nobody(callsheet, workspace, configure, post, web):
    post.start()
    configure(post.table())
    callsheet(*RUN, "--dry-run", cwd=workspace)
    files = sorted(workspace.rglob("*.eml"))
    messages = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]
    assert [list(attached(message)) for message in messages] == [["report.pdf"], ["calling_list.xlsx"]]
    assert post.logins == web.beats == web.posts == [] and not (workspace / "deliveries").exists()


def test_a_dry_run_without_mail_settings_says_why_it_writes_no_message(publish, configure, monkeypatch):
    said = []
    monkeypatch.setattr("jobs.logs.log.info", lambda text, *parts: said.append(text % parts))
    deliver(publish(1), load_settings(configure()), dry_run=True)
    assert "no [email] table" in said[0]


def test_nothing_is_sent_that_cannot_be_recorded(publish, settings, workspace, post, web):
    post.start()
    (workspace / "deliveries").write_text("")
    week = publish(1, AGE)
    for _ in range(2):
        assert ["cannot be recorded" in cause for cause in deliver(week, settings)] == [True] * 4
    assert post.offered == web.posts == []
    (workspace / "deliveries").unlink()
    assert deliver(week, settings) == [] and len(post.inbox) == 3


def test_a_list_that_may_have_arrived_counts_as_sent_and_a_refused_one_does_not(publish, settings, post, monkeypatch):
    def die(self, delivery, record=DeliveryLog.record):
        if delivery.topic == "calling_list":
            raise SystemExit
        record(self, delivery)

    deliver(week := publish(1), settings)
    assert not list_was_sent(week, settings)
    post.start()
    post.replies["agents@example.com"] = ["550 Full"]
    deliver(week, settings)
    assert not list_was_sent(week, settings)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(DeliveryLog, "record", die)
        deliver(week, settings)
    assert list_was_sent(week, settings) and pending(week, settings) == ["calling list to agents@example.com"]
    deliver(publish(1), settings)
    assert [each["Subject"].startswith("Corrected") for each in post.to("agents")] == [False, True]


def test_each_teams_agents_get_their_own_list_alone_and_have_their_own_receipts(configure, post):
    teams = "[teams.Capital]\nagents = ['ana@example.com', 'both@example.com']\ncapacity = 7\n"
    file = configure(f"{post.table()}{teams}[teams.Coast]\nagents = ['both@example.com']\ncapacity = 3\n")
    file.write_text(file.read_text().replace("[columns]", "[columns]\nteam = 'region'"))
    settings = load_settings(file)
    post.start()
    post.replies["both@example.com"] = ["550 Full"]
    week = run_week(settings, Options(date(2027, 1, 4))).week
    assert pending(week, settings) == ["calling list of team Capital to both@example.com"]
    assert deliver(week, settings) == []
    capital, coast = ({"calling_list.xlsx": team.workbook.read_bytes()} for team in week.team_lists())
    received = {name: list(map(attached, post.to(name))) for name in ("ana", "both", "agents")}
    whole = {"calling_list.xlsx": week.workbook.read_bytes()}
    assert received == {"ana": [capital], "both": [coast, capital], "agents": [whole]}
    assert [each["Subject"].split()[:2] for each in post.to("both")] == [["Coast:", "3"], ["Capital:", "7"]]
    assert len({each["Message-ID"] for each in post.to("both")}) == 2
