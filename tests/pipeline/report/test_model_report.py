import html
import io
import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

from pipeline.models.training import train_model
from pipeline.policy.economics import Terms
from pipeline.report.model_report import model_html
from pipeline.report.model_summary import evaluate
from pipeline.report.pdf import to_pdf
from pipeline.simulation import carrier


@pytest.fixture(scope="module")
def report_of(history_of):
    def report(table, churn="logistic", **columns):
        history, settings = history_of(table, columns, model={"churn": churn, "bill": "linear"})
        trained = train_model(history, settings, date(2027, 1, 4), lambda _: None)
        loss = np.full(trained.frame.height, 300.0)
        return model_html(trained.model, evaluate(trained, Terms(40, 0.3), loss, lambda _: None), settings)

    return report


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)).split())


def test_train_writes_every_part_of_the_report_as_a_page_and_a_pdf(workspace):
    (page,) = workspace.glob("models/*/report.html")
    pdf = PdfReader(page.with_suffix(".pdf"))
    assert len(pdf.pages) <= 5
    parts = [
        *(
            "confusion matrix",
            "(precision)",
            "(recall)",
            "(F1)",
            "Lowest risk called",
            "Gains",
            "Lift",
            "Expected stay",
        ),
        *("permutation importance", "Still customers", "random forest", "decision tree", "best single column", "ROC"),
        *("Precision against recall", "Calibration", "learning curve", "fold by fold", "RMSE", "Actual bill", "Plan: "),
    ]
    printed = " ".join(" ".join(sheet.extract_text() for sheet in pdf.pages).split())
    for text in (words(page.read_text(encoding="utf-8")), printed):
        assert [part for part in parts if part not in text] == []
        assert "no better than chance" not in text


def test_a_model_of_noise_is_called_no_better_than_chance_and_claims_no_finding(report_of):
    table = carrier.history(600, seed=1).drop("phone").unique("customer_id", maintain_order=True)
    table = table.with_columns(churned=np.random.default_rng(7).binomial(1, 0.2, table.height))
    page = report_of(table, id="customer_id")
    assert "<h1>This model is no better than chance</h1>" in page
    text = words(page)
    for warning in ("Do not spend on calls", "there are no segments", "No one column clearly helps"):
        assert warning in text
    for absent in ("relies most", "In hindsight", "RMSE", "Still customers"):
        assert absent not in text


def test_leaks_are_named_and_users_text_stays_text(report_of):
    random = np.random.default_rng(0)
    plan = random.choice(["<script>alert(1)</script>", "Basic", "Plus"], 600)
    left = random.random(600) < np.where(np.char.startswith(plan, "<"), 0.7, 0.1)
    table = pl.DataFrame({"<b>plan</b>": plan, "age": random.integers(18, 80, 600), "churned": left.astype(int)})
    page = report_of(table.with_columns(pl.when(churned=1).then(pl.lit("Price")).alias("<i>reason</i>")))
    assert not re.search("<script>|<b>plan|<i>reason", page)
    assert "Left out for giving the answer away: <i>reason</i>" in words(page)
    assert "<b>plan</b> <script>alert(1)</script>: " in words(page)


def test_the_smallest_history_with_one_column_still_gives_a_whole_report(report_of):
    table = pl.DataFrame({"tenure": np.arange(50) % 7, "churned": (np.arange(50) < 10).astype(int)})
    page = report_of(table, "auto", tenure="tenure")
    assert "50 customers" in words(page)
    assert not re.search(r"\b(nan|inf|None)\b", words(page))
    assert len(PdfReader(io.BytesIO(to_pdf(page))).pages) >= 2
