import re
from datetime import date, timedelta

import numpy as np
import polars as pl
from babel.dates import get_month_names
from openpyxl import load_workbook
from pypdf import PdfReader

from config.loading import load_settings
from jobs.commands.status import status
from pipeline.report.catalogues import BUILT_IN, LANGUAGES
from pipeline.report.mail import agents_mail, managers_mail
from pipeline.report.summary import Summary
from tests.catalogues import read

TODAY = date(2027, 1, 4)
SETTINGS = """\
[data]
snapshots = "clientes.csv"

[columns]
id = "cliente"
started = "alta"
ended = "baja"
bill = "factura"
team = "zona"
labels = { late_pay = "pagos atrasados" }

[costs]
currency = "CLP"
lost_customer = 400000

[offers.descuento]
cost = 2000
incentive = 9000

[offers.mejora]
cost = 6000
save_rate = 0.4

[teams.Norte]
capacity = 20

[teams.Sur]

[model]
churn = "logistic"
bill = "linear"

[report]
language = "es"
locale = "es_CL"
"""
USERS_WORDS = (
    "clientes csv cliente alta baja factura zona pagos atrasados descuento mejora norte sur plan básico pleno sexo"
)
SAME_IN_SPANISH = "callsheet auc mae rmse"


def subscriptions(count=1500):
    random = np.random.default_rng(0)
    late, is_basic = random.poisson(0.8, count), random.random(count) < 0.5
    started = [TODAY - timedelta(days=int(days)) for days in random.integers(10, 900, count)]
    stays = random.exponential(3000 / np.exp(0.7 * late + 0.6 * is_basic))
    ended = [start + timedelta(days=int(days) + 1) for start, days in zip(started, stays, strict=True)]
    return pl.DataFrame(
        {
            "cliente": [f"C{number}" for number in range(count)],
            "alta": started,
            "baja": [day if day < TODAY else None for day in ended],
            "late_pay": late,
            "plan": np.where(is_basic, "Básico", "Pleno"),
            "factura": np.where(is_basic, 12_990, 24_990) + random.integers(0, 2000, count),
            "zona": random.choice(["Norte", "Sur"], count),
            "sexo": random.choice(["H", "M"], count),
        }
    )


def words_in(text):
    # Reading a PDF can join the M of millions to the word that follows.
    text = re.sub(r"\$[\d,]+\sM", " ", text)
    return set(re.findall(r"(?<!\w)[^\W\d_]{2,}(?!\w)", text.lower()))


def spanish():
    entries = [entry for entry in read(BUILT_IN / LANGUAGES / "es.po") if entry.id]
    sentences = " ".join(" ".join(one.string) if one.pluralizable else one.string for one in entries)
    months = " ".join(get_month_names("abbreviated", locale="es_CL").values())
    return words_in(f"{re.sub(r'{.*?}', ' ', sentences)} {months} {USERS_WORDS} {SAME_IN_SPANISH}")


def workbook_text(file):
    for sheet in load_workbook(file):
        yield sheet.title
        yield from (cell for row in sheet.values for cell in row if isinstance(cell, str))
        for rule in sheet.data_validations.dataValidation:
            yield from filter(None, (rule.formula1, rule.error, rule.errorTitle, rule.prompt))


def test_a_spanish_run_has_no_english_and_one_way_of_writing_numbers(callsheet, tmp_path):
    subscriptions().write_csv(tmp_path / "clientes.csv")
    (tmp_path / "callsheet.toml").write_text(SETTINGS, encoding="utf-8")
    callsheet("run", "--as-of", TODAY, cwd=tmp_path)
    callsheet("backtest", "--as-of", TODAY, "--dates", 2, cwd=tmp_path)

    texts = {file: "\n".join(page.extract_text() for page in PdfReader(file).pages) for file in tmp_path.rglob("*.pdf")}
    assert len(texts) == 3
    texts |= {file: "\n".join(workbook_text(file)) for file in tmp_path.rglob("*.xlsx")}
    assert len(texts) >= 5
    assert "A full check is possible" in "\n".join(status(load_settings(tmp_path / "callsheet.toml"))), "it is for ops"

    summary = Summary.read(tmp_path / "runs/2027-W01/summary.json")
    settings = load_settings(tmp_path / "callsheet.toml")
    for mail in (managers_mail(summary, settings, corrected=True), agents_mail(summary, settings, None)):
        texts[mail.subject] = f"{mail.subject} {mail.text}"

    known = spanish()
    assert {place: words for place, text in texts.items() if (words := words_in(text) - known)} == {}
    english_figure = re.compile(r"\d\.\d\d?(?!\d)|\b0\.\d|\d{4}-\d\d-\d\d(?![-\d])|−\$")
    assert {place: found for place, text in texts.items() if (found := english_figure.findall(text))} == {}
