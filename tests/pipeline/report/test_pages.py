import re
from html import unescape

import polars as pl
import pytest
from openpyxl import load_workbook
from PIL import Image

from config.errors import SettingsError
from pipeline.report.drift_page import drift_html
from pipeline.report.pages import check_look, report_html

NOTHING = {"calls": 0, "leavers_reached": 0, "expected_saves": 0, "cost": 0, "revenue_kept": 0, "expected_gain": 0}
EMPTY = NOTHING | dict.fromkeys(["break_even_save_rate", "mean_risk", "lift", "share_of_leavers"])
MEASURED = {"called": 2000, "controls": 200, "called_churn": 0.4, "control_churn": 0.6, "kept": 400, "note": ""}

CUT_OFF_TEXT = """() => [...document.querySelectorAll('body *:not(svg *)')]
    .filter(box => box.clientWidth && box.scrollWidth > box.clientWidth + 1).map(box => box.textContent.slice(0, 60))"""


@pytest.fixture
def words(week, look):
    def read(settings=None, **changes):
        body = report_html(week(**changes), settings or look()).partition("<body>")[2]
        return " ".join(unescape(re.sub("<[^>]+>", " ", body)).split())

    return read


def test_a_real_run_reports_its_own_list_and_shows_managers_no_customer(callsheet, workspace):
    callsheet("run", "--as-of", "2027-01-04", cwd=workspace)
    folder = workspace / "runs" / "2027-W01"
    calls = pl.read_csv(folder / "calling_list.csv", schema_overrides={"phone": pl.String})
    html = (folder / "report.html").read_text(encoding="utf-8")
    count, gain = re.search(r"<h1>Call (\d+) customers this week to gain about \$([\d,]+)<", html).groups()
    assert (int(count), int(gain.replace(",", ""))) == (len(calls), float(f"{calls['expected_gain'].sum():.2g}"))
    assert not any(private in html for private in (*calls["customer_id"], *calls["phone"]))
    header, *rows = load_workbook(folder / "calling_list.xlsx").active.values
    assert set(header) >= {*calls.columns, "week", "result"}
    assert [row[header.index("customer_id")] for row in rows] == calls["customer_id"].to_list()


def test_the_conclusion_comes_first_and_the_measured_result_stands_apart(words):
    text = words()
    order = [
        "Call 200 customers this week to gain about $2,800",
        "The model is healthy",
        "Break-even save rate 22%",
        "calls went from 212 to 200, and the expected gain from $2,700 to $2,800",
        "The effect of the calls is not known yet",
        "Call 120 to gain $1,700",
        "This list earns more than any simpler way",
        "The gain peaks at this week’s list",
        "20% −$800 −$6,100",
        "Minutes: each unit $0.012",
        "Rows read: 5,075",
    ]
    assert sorted(order, key=text.index) == order
    assert not re.search(r"AUC|interval|confidence|Shapley|significan|threshold|placeholder|None|nan", text)


@pytest.mark.parametrize(
    ("changes", "notice"),
    [
        ({"assumptions": {"placeholders": True}}, "The costs are placeholders"),
        ({"assumptions": {"has_ids": False}}, "The file has no customer ids"),
        ({"model": {"better_than_chance": False}}, "no better than chance"),
        ({"model": {"period_known": False}}, "The money is provisional. Nothing shows"),
        ({"model": {"period_known": False, "churn_rate": 0.5}}, "The money is provisional. In the history 50%"),
    ],
)
def test_what_undermines_the_forecast_is_said_before_it(words, changes, notice):
    assert notice in words(**changes).partition("Calls to make")[0]


def test_a_model_no_better_than_chance_is_never_called_healthy(words):
    assert "healthy" not in words(model={"better_than_chance": False})


@pytest.mark.parametrize(
    ("cause", "explanation"),
    [
        ("no_call_pays", "even the best one would bring in only $31.50"),
        ("no_capacity", "leave no room for a call"),
        ("all_withheld", "on the do-not-call list"),
        ("nobody_left", "Nobody in this week’s file is still a customer"),
    ],
)
def test_an_empty_list_is_explained(words, cause, explanation):
    text = words(list=EMPTY | {"empty_because": cause}, population={"best_call": 31.5}, reasons=[])
    assert "No calls this week" in text
    assert explanation in text
    assert "Break-even" not in text


def test_a_list_cut_short_by_capacity_says_what_more_calls_would_earn(words, week):
    short = week().sizes[0].model_dump()
    text = words(list=short, assumptions={"capacity": 50}, population={"decisions": {"over_capacity": 150}})
    assert "cuts the list short: 200 calls would gain about $2,800" in text
    assert "With 200 calls the gain would rise to $2,800" in text
    assert "would earn more, but takes 150 calls" in text


def test_one_call_is_singular(words):
    text = words(list={"calls": 1})
    assert "Call 1 customer this week" in text
    assert not re.search(r"\b1 (customers|calls|bills|random calls)", text)


@pytest.mark.parametrize(
    ("rates", "net", "verdict", "too_hopeful"),
    [
        ((0.25, 0.33, 0.4), (10, 90), "have paid for themselves", False),
        ((0.05, 0.1, 0.15), (-90, -10), "have cost more than they brought in", True),
        ((0.1, 0.3, 0.5), (-90, 90), "have kept customers, but", False),
        ((-0.4, -0.1, 0.35), (-90, 90), "too early to say whether", False),
    ],
)
def test_the_measured_verdict_follows_the_range(words, rates, net, verdict, too_hopeful):
    figures = dict(zip(["low", "save_rate", "high", "net_low", "net_high"], [*rates, *net], strict=True))
    text = words(campaign=MEASURED | figures)
    assert verdict in text
    assert ("The forecast is too hopeful" in text) == too_hopeful


def test_a_list_aimed_at_those_who_respond_is_not_called_too_hopeful_unless_calls_lose_money(words):
    measured = MEASURED | {"low": 0.05, "save_rate": 0.15, "high": 0.25, "net_low": -90, "net_high": 90}
    text = words(campaign=measured, learning={"is_personal": True})
    assert "too hopeful" not in text and "now go to the customers who respond best" in text
    assert "too hopeful" in words(campaign=measured | {"net_high": -10}, learning={"is_personal": True})


def test_with_accounts_the_expected_leavers_are_said_to_be_lines(words):
    assert "The list covers 350 lines" in words(list={"lines": 350})
    assert "The list covers" not in words(list={"lines": 200})


def test_events_that_could_not_be_read_are_counted(words):
    text = words(events_set_aside={"payments": 1200, "tickets": 0})
    assert "Rows of payments that could not be read: 1,200." in text and "Rows of tickets" not in text


def test_managers_are_not_told_that_all_is_well_while_events_are_missing(words):
    text = words(alerts=[{"kind": "event_feed", "subject": "payments"}])
    assert "The records of payments are late or incomplete" in text and "The model is healthy" not in text


def test_a_measured_save_rate_that_differs_is_recommended(words):
    measured = MEASURED | {"save_rate": 0.41, "low": 0.35, "high": 0.47}
    assert "assume a save rate of 41%" in words(campaign=measured | {"recommended_save_rate": 0.41})
    assert "assume a save rate of" not in words(campaign=measured | {"recommended_save_rate": 0.3})


def test_page_one_says_what_to_do_then_whether_calls_paid_then_how_churn_is_going(words, call_centre):
    text = words(**call_centre())
    order = [
        "Call 200 customers",
        "Past calls have paid for themselves Net result so far $42,000 very likely $13,000 to $71,000",
        "Churn is getting worse In the last 4 weeks, 17.3 of every thousand customers left each week, against 12.2",
        "Teams side by side",
    ]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize(
    "fact",
    [
        "Centro has the most calls that would pay but do not fit",
        "Norte 65 0 $910 850 765 510 204 255 26",
        "5 listed customers have no known team",
        "No known team 5 0 $70 50 45 30 12 15 2",
        "descuento 100 30% $1,800 34% (23% to 45%) $21,000 ($6,100 to $37,000)",
        "Agents reached 67% of those they tried, and 40% of those accepted",
        "9 earlier weeks 1,800 1,620",
        "Respond best (mejora). Plan Plus. Calls keep 52%",
        "Best left alone (mejora). Risk over 70%.",
        "From Jul 1, 2026 900 $36,000 34% (23% to 45%) too few to tell",
        "Have given notice 14",
        "The budget is $9,000 a week",
        "gives up about $310 this week, and $9,100 so far",
    ],
)
def test_a_call_centre_sees_its_teams_offers_funnel_and_what_was_learned(words, call_centre, fact):
    assert fact in words(**call_centre())


def test_groups_that_respond_much_alike_are_not_named(words, call_centre):
    centre = call_centre(offers=["descuento"])
    best, worst = centre["learning"]["offers"][0]["groups"]
    best["save_rate"], worst["save_rate"] = 0.31, 0.28
    assert "Respond" not in words(**centre)


def test_teams_beyond_the_twentieth_are_summed(words, call_centre):
    assert "3 other teams 195" in words(**call_centre(teams=[f"T{number}" for number in range(23)]))


def test_columns_are_named_by_their_labels(words, look):
    settings = look()
    settings.columns.labels.update(data_gb="Mobile data", dpd_30="Days overdue", sexo="Sex")
    text = words(settings, model={"leaks": ["dpd_30"], "protected": ["sexo"]})
    for fact in ("values of Mobile data", "answer away: Days overdue.", "unfair: Sex."):
        assert fact in text


def test_the_drift_page_is_english_in_any_language_and_has_the_qini_curve(week, look, call_centre):
    summary = week(**call_centre(), health_why=[{"code": "health.ok", "facts": {}}], health_line="Detecta las bajas.")
    html = drift_html(summary, look(language="es", locale="es_CL"))
    for fact in ("It finds leavers as well", "Qini curve", "5.4 to 11.4 per 1,000 customers"):
        assert fact in html


def test_without_a_bill_column_the_bill_parts_are_left_out(words):
    assert "bill" not in words(bills=None)


def test_the_locale_writes_numbers_money_and_dates(words, look):
    text = words(look(currency="EUR", locale="de-DE"))
    assert "2.800 €" in text
    assert "04.01.2027" in text


def test_a_template_folder_replaces_one_part(words, look, tmp_path):
    (tmp_path / "own/report").mkdir(parents=True)
    (tmp_path / "own/report/bills.html").write_text("<p>Ours: {{ summary.bills.mean_bill | price }}</p>")
    text = words(look(templates="own"))
    assert "Ours: $31.20" in text
    assert "What drives the bill" not in text
    assert "What these figures rest on" in text


@pytest.mark.parametrize("mistake", ["{% if %}", "{{ summary.lisst.calls }}", "{{ 1 | mony }}", "{{ 'a' | money }}"])
def test_a_fault_in_a_replaced_template_names_its_file_and_line(week, look, tmp_path, mistake):
    (tmp_path / "own/report").mkdir(parents=True)
    (tmp_path / "own/report/conclusion.html").write_text(f"<p>\n{mistake}")
    with pytest.raises(SettingsError, match=r"report.templates: .*conclusion.html, line 2"):
        report_html(week(), look(templates="own"))


@pytest.mark.parametrize(
    "report",
    [
        {"locale": "klingon"},
        {"language": "klingon"},
        {"logo": "absent.png"},
        {"logo": "own"},
        {"logo": "own/notes.png"},
        {"logo": "own/notes.svg"},
        {"templates": "absent"},
        {"templates": "own"},
    ],
)
def test_a_bad_look_is_a_settings_error_that_names_the_key(look, tmp_path, report):
    (tmp_path / "own").mkdir()
    for name in ("notes.png", "notes.svg"):
        (tmp_path / "own" / name).write_text("not a picture")
    with pytest.raises(SettingsError, match=f"^report.{next(iter(report))}: "):
        check_look(look(**report))


def test_a_pale_colour_is_darkened_wherever_it_must_be_read(week, look):
    html = report_html(week(), look(colour="#ffff00"))
    red, green, blue = bytes.fromhex(re.search(r"h2 {[^}]*color: #(\w{6})", html)[1])
    assert 0x60 < red == green < 0x78
    assert blue == 0
    assert html.count("#ffff00") == 1


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_the_screen_and_needs_nothing_else(browser, week, crowded_week, hostile, look, tmp_path, width):
    Image.new("RGB", (3000, 400), "red").save(tmp_path / "logo.jpg")
    for summary in (week(), crowded_week):
        file = tmp_path / "report.html"
        file.write_text(report_html(summary, look(company=hostile, logo="logo.jpg")), encoding="utf-8")
        page, fetched = browser.new_page(), []
        page.on("request", lambda request, fetched=fetched: fetched.append(request.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())

        assert [address for address in fetched if not address.startswith("data:")] == [file.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CUT_OFF_TEXT) == []
        assert page.evaluate("document.querySelector('img').naturalWidth") == 900
        assert page.locator("svg").first.bounding_box()["width"] >= 340
        assert page.locator("script").count() == 0
        assert "<script>alert(1)</script> =1+1 $x^2$" in page.inner_text("header")
