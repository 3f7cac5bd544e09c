import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from config.errors import CallsheetError
from config.loading import load_settings
from jobs.store.migrations.model import read_model
from jobs.store.workspace import StoredModel
from pipeline.features.cleaning import Cleaner
from pipeline.models.model import Model
from pipeline.models.reasons import Reasons
from pipeline.models.remaining_months import remaining_months
from pipeline.report.reasons import word_reasons
from pipeline.report.segments import segment_name
from pipeline.report.tariff import word_tariff
from pipeline.sources.opening import open_table

WORKSPACE = Path(__file__).parents[1] / "fixtures" / "format-1"
MODEL, WEEK = WORKSPACE / "models" / "2027-01-04-1fbd31", WORKSPACE / "runs" / "2027-W04"


def stored(path):
    return json.loads(path.read_bytes())


def test_a_format_1_model_gives_the_risks_and_bills_that_it_gave_then_and_has_reasons(tmp_path):
    settings, predictor = load_settings(WORKSPACE / "callsheet.toml"), StoredModel(MODEL).predictor
    table = open_table(settings.data.snapshots, settings.data, WORKSPACE, tmp_path)
    rows = Cleaner(predictor.model.cleaning, settings.columns, table).clean(table.partitions[0]).frame
    rows = predictor.predict(rows.unique("__id", keep="last"))
    reasons = Reasons(predictor)
    rows = rows.hstack(word_reasons(reasons, reasons.find(rows)[0])).rename({"__id": "customer_id"})

    scores = pl.read_parquet(WEEK / "scores.parquet").join(rows, "customer_id")
    assert scores.height == 300
    assert scores["__risk"].to_list() == pytest.approx(scores["risk"].to_list())
    assert scores["__expected_bill"].to_list() == pytest.approx(scores["expected_bill"].to_list())
    listed = pl.read_csv(WEEK / "calling_list.csv").join(rows, "customer_id", suffix="_now")
    monthly = listed.filter(pl.col("reason_1").str.starts_with("Contract: Monthly"))["reason_1_now"]
    assert monthly.len() and monthly.str.starts_with("On the Monthly contract: such customers leave").mean() > 0.7


def test_its_tariff_reads_as_it_did_and_it_can_be_stored_in_the_present_format():
    model = read_model(MODEL)
    assert word_tariff(model.bills.tariff).model_dump(mode="json") == stored(MODEL / "model.json")["bills"]["tariff"]
    assert Model.model_validate_json(model.as_json()) == model


def test_its_remaining_months_are_those_of_its_table():
    (lookup,) = stored(MODEL / "model.json")["remaining_months"]["lookups"]
    tenures = pl.DataFrame({"tenure_months": [*lookup["axes"][1]["cuts"], None]})
    *known, blank = remaining_months(read_model(MODEL).remaining_months, tenures)
    assert known == lookup["values"][: len(known)]
    assert min(known) < blank < max(known)


def test_its_segments_are_named_from_the_training_rows(tmp_path):
    folder = shutil.copytree(MODEL, tmp_path / "model")
    conditions = [{"column": "support_tickets", "above": 1}, {"column": "tenure_months", "up_to": 5}]
    segments = [{"name": "", "conditions": conditions, "share": 0.1, "churn_rate": 0.5}]
    (folder / "model.json").write_text(json.dumps(stored(MODEL / "model.json") | {"segments": segments}))
    (segment,) = read_model(folder).segments
    assert segment_name(segment) == "New customers (up to 5 months) and 2 or more support tickets"


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": 2}'])
def test_a_damaged_model_is_named(tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(CallsheetError, match=r"model\.json is damaged"):
        read_model(tmp_path)


def test_a_format_1_models_kinds_become_codes():
    model = read_model(MODEL)
    assert (model.churn_kind, model.bills.kind) == ("rules", "searched")
