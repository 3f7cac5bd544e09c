from itertools import product
from typing import get_args

import pytest

from pipeline.features.related.definitions import Feature, Kind, Operation, Peers, Related
from pipeline.features.schema import Cleaning
from pipeline.models.findings import Condition
from pipeline.report.event_features import event_words, feature_title
from pipeline.report.segments import condition_words
from pipeline.report.translation import ENGLISH, Translator

FAILED = Kind(column="status", value="Failed")


def said(value, operation, table="payments", **more):
    feature = Feature(table=table, operation=operation, days=30, **more)
    related = Related(name=table, features=(feature,), steps={})
    cleaning = Cleaning(columns=(), churn_inputs=(), bill_inputs=(), related=(related,))
    assert feature_title(feature, ENGLISH)
    return event_words(cleaning, feature.name, value)


@pytest.mark.parametrize(
    ("value", "operation", "more", "words"),
    [
        (2, "count", {"kind": FAILED}, "2 failed payments in the last 30 days"),
        (1, "count", {"table": "deliveries"}, "Deliveries in the last 30 days: 1"),
        (1, "count", {"table": "sesiones"}, "Sesiones in the last 30 days: 1"),
        (0, "count", {"table": "usage"}, "No usage events in the last 30 days"),
        (3, "count", {"kind": Kind(column="is_late", value="1")}, "3 payments with is late 1 in the last 30 days"),
        (12, "days_since", {"table": "reclamações"}, "No reclamações for 12 days"),
        (30, "days_since", {"table": "logins"}, "No logins in the last 30 days"),
        (0.4, "trend", {"table": "logins"}, "Logins in the last 30 days: 40% of this customer's usual"),
        (-2, "change", {"table": "snapshots", "column": "seats"}, "Seats down by 2 in the last 30 days"),
        (
            0.25,
            "count",
            {"table": "logins", "peers": Peers(column="plan", ratio=True)},
            "Logins in the last 30 days: 25% of the average for customers with the same plan",
        ),
    ],
)
def test_a_value_reads_as_a_person_would_say_it(value, operation, more, words):
    assert said(value, operation, **more) == words


def test_every_feature_has_words_and_braces_in_a_name_stay_text():
    peers = (None, Peers(), Peers(column="{plan}", ratio=True))
    for operation, value, peer in product(get_args(Operation), (None, 0, 1, -2.5, 1234.5), peers):
        assert "{" not in said(value, operation, column="{x}", kind=FAILED, peers=peer).replace("{x}", "").replace(
            "{plan}", ""
        )


@pytest.mark.parametrize(
    ("operation", "bounds", "words"),
    [
        ("share", {"above": 0}, "with failed payments in the last 90 days"),
        ("count", {"up_to": 0}, "no failed payments in the last 90 days"),
        ("count", {"above": 1, "scale": "count"}, "2 or more failed payments in the last 90 days"),
        ("days_since", {"up_to": 29}, "with failed payments in the last 30 days"),
        ("days_since", {"above": 29}, "no failed payments in the last 30 days"),
        ("share", {"above": 0.25}, "failures: over 25%"),
    ],
)
def test_a_group_by_its_events_reads_as_people_say_it(operation, bounds, words):
    feature = Feature(table="payments", operation=operation, days=90, kind=FAILED)
    translator = Translator(labels={feature.name: "failures"}, features={feature.name: feature})
    assert condition_words(Condition(column=feature.name, **bounds), translator) == words
