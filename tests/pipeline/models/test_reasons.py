import re
from datetime import date

import numpy as np
import polars as pl
import pytest

from pipeline.core.columns import CALL_BACK, EXPECTED_BILL, LEFT, RISK
from pipeline.features.related.definitions import Feature, Kind, Related
from pipeline.features.schema import UNSEEN
from pipeline.models.fitting.design import fit_logistic
from pipeline.models.fitting.risk_bands import with_risk_bands
from pipeline.models.predictor import Predictor
from pipeline.models.reasons import Reasons
from pipeline.models.scorer import Scorer
from pipeline.models.training import train_model
from pipeline.report.reasons import NO_REASON, heading_words, phrase, word_reasons
from pipeline.report.translation import Translator

col = pl.col
LOG_ODDS = (
    -3
    + 1.4 * (col("contract") == "Monthly")
    + 2 * col("tenure").is_between(10, 13)
    + 1.2 * (col("support_tickets") >= 2)
    + 1.5 * (col("day_minutes") > 300)
    + 0.2 * col("surcharge")
)


def customers(rows):
    random = np.random.default_rng(0)
    plan, minutes = random.choice(3, rows), random.gamma(4, 50, rows).round()
    people = pl.DataFrame(
        {
            "id": [f"C{number}" for number in range(rows)],
            "plan": np.array(["Basic", "Plus", "Unlimited"])[plan],
            "contract": random.choice(["Monthly", "Annual"], rows),
            "tenure": random.integers(0, 40, rows),
            "support_tickets": random.poisson(0.8, rows),
            "day_minutes": minutes,
            "day_charge": (0.17 * minutes + random.normal(0, 2, rows)).round(2).clip(0),
            "surcharge": (random.random(rows) < 0.15) * random.uniform(5, 8, rows),
        }
    ).with_columns(
        bill=(pl.Series(np.array([20, 40, 70])[plan] + random.normal(size=rows)) + col("surcharge")).round(2)
    )
    return people.with_columns(churned=(pl.Series(random.logistic(size=rows)) < LOG_ODDS).cast(int)).drop("surcharge")


@pytest.fixture(scope="module")
def trained(history_of):
    history, settings = history_of(customers(6000), {"id": "id", "bill": "bill", "tenure": "tenure"})
    return train_model(history, settings, date(2027, 1, 4), lambda _: None)


def reasons_of(trained, words=Translator(), **values):  # noqa: B008
    """Of a customer at little risk, but for these values."""
    safe = {"plan": "Basic", "contract": "Annual", "tenure": 30, "support_tickets": 0, "bill": 20}
    values = safe | {"day_minutes": 150, "day_charge": 25} | values
    row = trained.inputs.head(1).with_columns(
        pl.lit(value, trained.inputs.schema[name]).alias(name) for name, value in values.items()
    )
    predictor = Predictor(trained.model)
    reasons = Reasons(predictor)
    found, headings = reasons.find(predictor.predict(row))
    said = [text for text in word_reasons(reasons, found, words).row(0) if text]
    return said, [heading_words(heading, words) for heading in headings]


def test_a_reason_says_what_is_true_and_how_often_such_customers_left(trained):
    (reason, *_), headings = reasons_of(trained, contract="Monthly")
    times = re.fullmatch(r"On the Monthly contract: such customers leave (.+) as often", reason)[1]
    rates = dict(trained.frame.group_by("contract").agg(col(LEFT).mean()).rows())
    assert float(times.replace("twice", "2").removesuffix(" times")) == pytest.approx(
        rates["Monthly"] / rates["Annual"], abs=0.3
    )
    assert headings == ["On the Monthly contract"]


@pytest.mark.parametrize(
    ("values", "start", "heading"),
    [
        ({"tenure": 11}, "A customer for 11 months: such customers (10 to 13 months) leave", "Tenure 10 to 13 months"),
        ({"support_tickets": 3}, "3 support tickets: such customers (2 or more) leave", "2 or more support tickets"),
        ({"bill": 27.5}, "Bill $", "Bill against the"),
    ],
)
def test_a_number_is_given_in_its_unit_with_the_range_that_is_dangerous(trained, values, start, heading):
    said, headings = reasons_of(trained, **values)
    assert said[0].startswith(start)
    assert headings[0].startswith(heading)


def test_inputs_that_say_the_same_thing_give_one_reason(trained):
    said, _ = reasons_of(trained, day_minutes=400, day_charge=68, bill=27.5, support_tickets=4, tenure=2)
    assert [sum(word in text.lower() for text in said) for word in ("day ", "bill", "tickets")] == [1, 1, 1]


def test_reasons_use_the_users_labels_and_locale(trained):
    words = Translator(locale="de_DE", labels={"day_minutes": "talk time", "day_charge": "talk time"})
    said, _ = reasons_of(trained, words, day_minutes=1234, day_charge=1234)
    assert said[0].startswith("Talk time: 1.230; such customers (over ")


def test_a_customer_at_little_risk_has_no_reason(trained):
    assert reasons_of(trained) == ([NO_REASON], ["Nothing stands out"])


def test_features_of_one_kind_of_event_are_one_family_and_read_as_events(trained):
    kind = Kind(column="status", value="failed")
    month, year = (Feature(table="payments", operation="count", days=days, kind=kind) for days in (30, 365))
    related = (Related(name="payments", features=(month, year), steps={}),)
    cleaning = trained.model.cleaning.model_copy(update={"related": related})
    frame = trained.frame.rename({"support_tickets": month.name, "day_minutes": year.name})
    (card,) = with_risk_bands([fit_logistic(frame, [month.name, year.name])], frame, cleaning)
    assert card.risk_bands[month.name].family == card.risk_bands[year.name].family
    said = phrase(card, pl.Series(month.name, [2.0]), cleaning=cleaning).item()
    assert said.startswith("2 failed payments in the last 30 days: such customers (2 or more) leave")


def test_blanks_and_new_levels_are_called_so(trained):
    contracts = pl.Series("contract", [UNSEEN, None], trained.inputs.schema["contract"])
    assert phrase(trained.model.churn, contracts).to_list() == [
        "Contract: one not seen before",
        "Contract: not recorded",
    ]


@pytest.mark.parametrize("plan", ["Basic", "Unlimited"])
@pytest.mark.parametrize("name", [UNSEEN, None])
def test_a_renamed_plan_keeps_its_customers_risks_and_expected_bills(trained, plan, name):
    rows, predictor = trained.inputs.filter(plan=plan), Predictor(trained.model)
    before, after = predictor.predict(rows), predictor.predict(rows.with_columns(plan=pl.lit(name, rows["plan"].dtype)))
    assert after[RISK].mean() == pytest.approx(before[RISK].mean(), abs=0.002)
    assert after[EXPECTED_BILL].mean() == pytest.approx(before[EXPECTED_BILL].mean(), abs=0.2)
    assert after["plan"].to_list() == [name] * rows.height


def test_without_a_known_price_a_bill_is_not_taken_to_be_too_high(trained):
    rows = trained.inputs.filter(plan="Unlimited").with_columns(plan=pl.lit(UNSEEN, trained.inputs["plan"].dtype))
    derived = Scorer(trained.model.churn).inputs(rows).select("^__residual.*$")
    assert derived.width and derived.null_count().row(0) == (rows.height,) * derived.width


def test_a_call_back_is_the_first_reason_and_the_customers_own_follow(trained):
    predictor = Predictor(trained.model)
    reasons = Reasons(predictor)
    found, _ = reasons.find(predictor.predict(trained.inputs.head(200)))
    asked = [number % 2 == 0 for number in range(200)]
    plain = word_reasons(reasons, found).rows()
    worded = word_reasons(reasons, found.with_columns(pl.Series(CALL_BACK, asked))).rows()
    assert worded[1::2] == plain[1::2]
    for (first, second, _), row in zip(plain[::2], worded[::2], strict=True):
        assert row == ("Asked to be called back", None if first == NO_REASON else first, second)
