from types import SimpleNamespace

from pipeline.core.messages import Alert
from pipeline.report.mail import agents_mail, headline, managers_mail, ops_mail

FAILURE = Alert(kind="run_failed", message="The export is <late> & empty.")


def test_managers_read_the_headline_in_the_subject_and_in_both_parts(week, look):
    mail = managers_mail(week(assumptions={"placeholders": True}), look())
    assert headline(week(), look()) == "Call 200 customers this week to gain about $2,800"
    assert mail.subject == "Call 200 customers this week to gain about $2,800 (2027-W01)"
    for part in (mail.text, mail.html):
        for fact in ("$2,800", "keep 22% of those", "placeholders", "healthy", "212 to 200", "not known yet"):
            assert fact in part
    assert "<" not in mail.text
    assert "<svg" not in mail.html


def test_as_many_calls_as_last_week_are_not_called_a_change(week, look):
    assert "calls stayed at 200, and" in managers_mail(week(change={"calls": 0}), look()).text


def test_the_subject_warns_of_a_model_no_better_than_chance(week, look):
    assert managers_mail(week(model={"better_than_chance": False}), look()).subject.startswith("Unreliable model")


def test_agents_are_told_where_the_list_is_and_what_to_note(week, look):
    assert "The list is attached" in agents_mail(week(), look(), None).text
    mail = agents_mail(week(), look(), "/srv/R&D/calling_list.csv")
    assert mail.subject == "200 customers to call this week (2027-W01)"
    assert "/srv/R&D/calling_list.csv" in mail.text
    assert "/srv/R&amp;D/calling_list.csv" in mail.html
    assert "not reached" in mail.text


def test_agents_are_promised_no_attachment_when_nobody_is_listed(week, look):
    mail = agents_mail(week(list={"calls": 0, "empty_because": "no_call_pays"}), look(), None)
    assert mail.subject.startswith("No calls this week")
    assert "attached" not in mail.text


def test_a_team_is_told_of_its_own_calls_alone(week, look):
    mail = agents_mail(week(), look(), None, team=SimpleNamespace(name="Norte", calls=60))
    assert mail.subject == "Norte: 60 customers to call this week (2027-W01)"
    idle = agents_mail(week(), look(), None, team=SimpleNamespace(name="Sur", calls=0))
    assert idle.subject.startswith("Sur: No calls")
    assert "200" not in mail.text + idle.text


def test_a_correction_says_that_it_replaces_the_earlier_mail(week, look):
    for mail in (managers_mail(week(), look(), corrected=True), agents_mail(week(), look(), None, corrected=True)):
        assert mail.subject.startswith("Corrected: ")
        assert "This replaces" in mail.text


def test_ops_see_what_started_apart_from_what_cleared(look):
    mail = ops_mail("2027-W01", [FAILURE], [Alert(kind="data_quality", message="Many blanks.")], look())
    assert mail.subject == "Callsheet 2027-W01. Needs attention: failed run"
    assert "Failed run. The export is <late> & empty." in mail.text
    assert "&lt;late&gt; &amp; empty" in mail.html
    assert "Cleared: data quality." in mail.text
    assert ops_mail("2027-W02", [], [FAILURE], look()).subject == "Callsheet 2027-W02. Cleared: failed run"


def test_ops_hear_of_a_failure_although_the_look_is_broken(look):
    assert FAILURE.message in ops_mail("2027-W01", [FAILURE], [], look(logo="absent.png", locale="nowhere")).text


def test_hostile_text_stays_text_and_fits_a_phone(browser, crowded_week, hostile, look):
    mail = managers_mail(crowded_week.model_copy(update={"health_line": hostile}), look(company=hostile))
    assert mail.subject.isprintable()
    page = browser.new_page()
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(mail.html)
    assert page.locator("script").count() == 0
    assert "<script>alert(1)</script>" in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_agents_are_cautioned_when_the_model_is_weak_or_an_input_is_broken(week, look):
    column = {"column": week().model.inputs[0], "distance": 1, "missing": 1, "missing_before": 0, "new": 0}
    broken = week(drift={"columns": [column | {"scale": None, "impact": 0.1, "cause": "missing"}]})
    weeks = week(), week(model={"better_than_chance": False}), broken
    assert [agents_mail(one, look(), None).text.count("may be wrong") for one in weeks] == [0, 1, 1]
