from datetime import date, datetime

import pytest

from config.settings import Costs, Settings
from pipeline.calling.economics import forecast
from pipeline.summary import Summary


def _plan(calls, leavers):
    return forecast(calls, leavers, leavers * 300, Costs()).model_dump()


def _usual_week():
    return {
        "as_of": date(2027, 1, 4),
        "week": "2027-W01",
        "auc": {"state": "ok", "baseline": 0.78},
        "health": "ok",
        "health_line": "It picks out leavers as well as when it was trained.",
        "campaign": {"note": "The first result is due in April."},
        "rows": {
            "read": 5075, "scored": 5000, "duplicates": 75, "rejected": 0,
            "cells": [{"column": "data_gb", "cause": "blank", "count": 200}],
        },
        "model": {
            "id": "m1", "inputs": ["plan", "data_gb"], "kind": "blend", "trained_on": date(2026, 10, 5),
            "origin": "history.csv", "history_rows": 5000, "churn_rate": 0.16, "better_than_chance": True, "leaks": [],
            "baseline": {"value": 0.78, "low": 0.76, "high": 0.8},
        },
        "population": {
            "customers": 5000, "callable": 4500, "expected_leavers": 800, "mean_risk": 0.16, "highest_risk": 0.91,
            "money_at_risk": 240_000, "best_call": 81.9,
            "decisions": {"call": 200, "control": 22, "below_threshold": 4778},
        },
        "list": _plan(200, 120) | {
            "control": 22, "threshold": 4 / 9, "break_even_save_rate": 2 / 9, "mean_risk": 0.6, "lift": 3.75,
            "share_of_leavers": 0.15, "empty_because": None,
        },
        "strategies": [
            _plan(calls, leavers) | {"name": name}
            for name, calls, leavers in [
                ("nobody", 0, 0), ("everybody", 4500, 720), ("half", 150, 96), ("random", 200, 32), ("list", 200, 120),
            ]
        ],
        "sizes": [_plan(*size) for size in [(50, 38), (100, 69), (200, 120), (300, 158), (400, 190), (600, 240)]],
        "save_rates": [
            {"save_rate": rate, "expected_gain": 36_000 * rate - 8000, "random_gain": 9600 * rate - 8000}
            for rate in (0.2, 0.3, 0.4, 1)
        ],
        "reasons": [{"label": "Low tenure", "customers": 120, "share": 0.6}],
        "segments": [{
            "name": "Tenure under 6 months", "customers": 400, "listed": 120, "past_churn_rate": 0.44, "mean_risk": 0.42,
            "money_at_risk": 50_400, "expected_gain": 1700, "remaining_months": 14, "action": "call_some",
        }],
        "bills": {
            "column": "monthly_bill", "mean_bill": 31.2, "over_count": 3, "over_total": 410, "under_count": 1,
            "under_total": 25,
            "tariff": {"base": 8, "mae": 2.48, "lines": [
                {"column": "plan", "kind": "level", "label": "Plus", "against": "Basic", "amount": 23.09, "typical": 23.09},
                {"column": "minutes", "kind": "per_unit", "label": "each unit", "amount": 0.0121, "typical": 3.1},
            ]},
        },
        "change": {"since": "2026-W53", "customers": 0, "calls": -12, "expected_gain": 140, "mean_risk": 0.004},
        "assumptions": {
            "currency": "USD", "offer": 40, "lost_customer": 300, "mean_loss": 300, "save_rate": 0.3,
            "placeholders": False, "capacity": None, "cooldown_days": 90, "control_share": 0.1, "horizon_days": 90,
            "has_ids": True,
        },
        "manifest": {
            "created": datetime(2027, 1, 4), "inputs": {}, "content": "", "settings": {}, "versions": {}, "timings": {},
        },
    }  # fmt: skip


def _merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


@pytest.fixture
def week():
    """Builds the summary of an ordinary week, with some figures changed."""
    return lambda **changes: Summary.model_validate(_merged(_usual_week(), changes))


@pytest.fixture
def look(tmp_path):
    """Builds settings with the given `[report]` table."""

    def build(currency="USD", **report):
        tables = {"data": {"snapshots": "x.csv"}, "columns": {"churned": "left"}, "costs": {"currency": currency}}
        return Settings.model_validate(tables | {"report": report}).placed_in(tmp_path)

    return build
