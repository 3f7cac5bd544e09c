"""Reads a model of any stored format. Format 1 is converted as it is read, and its file is never rewritten.

Format 1 stored English where there are now codes. Segments and the tariff are therefore described again, and the
reasons' bands are measured, from the scorecards and the training rows that lie beside the model.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from config.errors import CallsheetError
from pipeline.core.columns import EXPECTED_BILL, WEIGHT
from pipeline.core.record import FORMAT_VERSION
from pipeline.features.schema import digest
from pipeline.models.conditions import described
from pipeline.models.findings import Segment, Tariff
from pipeline.models.fitting.risk_bands import with_risk_bands
from pipeline.models.fitting.tariff import read_tariff
from pipeline.models.model import BillModel, Model
from pipeline.models.predictor import with_bill_filled
from pipeline.models.scorecard import Scorecard
from pipeline.models.scorer import Scorer

Json = dict[str, Any]
_CHURN_KINDS = {
    "logistic regression": "logistic",
    "searched rules": "rules",
    "boosted trees": "trees",
    "searched rules and boosted trees": "rules_and_trees",
}


def read_model(folder: Path) -> Model:
    path = folder / "model.json"
    try:
        stored = json.loads(path.read_bytes())
        return _from_format_1(stored, folder) if stored["format_version"] == 1 else Model.read(path)
    except ValueError, KeyError, TypeError:
        raise CallsheetError(f"{path} is damaged. Restore it from a backup, or move its folder away.") from None


def _from_format_1(stored: Json, folder: Path) -> Model:
    for card in (stored["churn"], *stored["fold_cards"]):
        card["derived"] = [_derived_feature(feature) for feature in card.pop("made")]
    for column in stored["cleaning"]["columns"]:
        column["rare"] = sorted(map(digest, column.get("rare", ())))
    stored["churn_kind"] = _CHURN_KINDS.get(stored["churn_kind"], "base_rate")
    months = stored["remaining_months"] and _remaining_months(stored)
    model = Model.model_validate(stored | {"format_version": FORMAT_VERSION, "bills": None, "remaining_months": months})

    rows, bills = pl.read_parquet(folder / "inputs.parquet", glob=False), stored["bills"]
    if bills:
        bills["kind"] = "linear" if bills["kind"] == "linear" else "searched"
        card = Scorecard.model_validate(bills["card"])
        rows = with_bill_filled(rows.with_columns(pl.Series(EXPECTED_BILL, Scorer(card).score(rows))), model.cleaning)
        bills = BillModel.model_validate(bills | {"tariff": _tariff(bills["tariff"], card, rows, stored)})
    rows = rows.filter(pl.col(WEIGHT) > 0)
    segments = tuple(_segment(segment, rows, model.cleaning.tenure) for segment in model.segments)
    churn, *folds = with_risk_bands([model.churn, *model.fold_cards], rows, model.cleaning)
    return model.model_copy(update={"bills": bills, "segments": segments, "churn": churn, "fold_cards": tuple(folds)})


def _derived_feature(feature: Json) -> Json:
    """Its name said what it was, such as "monthly bill above the plan average". It stays as a mere key."""
    name = feature["name"]
    if feature["kind"] == "ratio":
        return feature | {"unit": name.rpartition(" per ")[2] + "s"}
    if name.endswith(" above expected"):
        return feature | {"kind": "residual", "baseline": "expected"}
    (plan,) = feature["usual"]["spreads"]
    baseline = "average" if name.endswith(" average") else "base_price"
    return feature | {"kind": "residual", "baseline": baseline, "plan": plan}


def _remaining_months(stored: Json) -> Json:
    """It was a scorecard with one lookup over profile and tenure, each with a last slot for missing values."""
    card, tenure = stored["remaining_months"], stored["cleaning"]["tenure"]
    (lookup,) = card["lookups"]
    shares = {axis["input"]: card["spreads"][axis["input"]]["shares"] for axis in lookup["axes"]}
    months = np.reshape(lookup["values"], [len(each) for each in shares.values()])
    if next(iter(shares)) == tenure:
        months = months.T
    return {
        "tenure": tenure,
        "traits": [[one for one in each["conditions"] if one["column"] != tenure] for each in stored["segments"]],
        "cuts": card["spreads"][tenure]["cuts"],
        "months": months[:-1, :-1].tolist(),
        "average": shares["__segments"] @ months @ shares[tenure],
    }


def _tariff(old: Json, card: Scorecard, rows: pl.DataFrame, stored: Json) -> Tariff:
    """A line keeps its stored size on a typical bill, which may have been measured on more rows than were kept."""
    tariff = read_tariff(card, rows, stored["cleaning"]["bill"], old["mae"])
    lines = []
    for line in tariff.lines:
        sizes = [one["typical"] for one in old["lines"] if one["amount"] == line.amount]
        nearest = sizes[np.abs(np.subtract(sizes, line.typical)).argmin()] if sizes else line.typical
        lines.append(line.model_copy(update={"typical": nearest}))
    return tariff.model_copy(update={"lines": tuple(sorted(lines, key=lambda line: -abs(line.typical)))})


def _segment(segment: Segment, rows: pl.DataFrame, tenure: str | None) -> Segment:
    conditions = tuple(described(one, rows[one.column], is_tenure=one.column == tenure) for one in segment.conditions)
    return segment.model_copy(update={"conditions": conditions})
