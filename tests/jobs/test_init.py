import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest

from config.errors import InputError, SettingsError
from config.loading import load_settings
from jobs.commands.init import init
from jobs.inputs.history import open_history
from pipeline.features.history import read_history
from pipeline.models.fitting.bills import fit_bills
from pipeline.models.scorer import Scorer
from tests.histories import clean, customers, quicken
from tests.weeks import MONDAY, calls, run, summary


def proposed(frame, folder, **flags):
    frame.write_csv(folder / "export.csv")
    init(str(folder / "export.csv"), folder, **flags)
    return load_settings(folder / "callsheet.toml").columns


def test_init_says_what_it_chose_and_its_settings_run_from_another_folder(callsheet, tmp_path):
    past = customers(
        email=lambda random, left: (f"c{n}@example.com" for n in range(len(left))), copy=lambda _, left: 2 * left
    )
    past.write_csv(tmp_path / 'old "export" 2020-01-06.csv')
    said = callsheet("init", 'old "export" 2020-01-06.csv', "--dir", "work", cwd=tmp_path).stdout
    assert all(
        part in said for part in ("of whom 120 left", "leak: 'copy'", "placeholders", "--config work/callsheet.toml")
    )
    quicken(tmp_path / "work")
    week = run(tmp_path / "work", accept=())
    assert summary(week)["assumptions"]["placeholders"]
    assert summary(week)["model"]["inputs"] == ["autopay", "bill", "months", "plan", "tickets"]
    assert calls(week)["email"].str.ends_with("@example.com").all()


def test_an_account_can_be_named_without_the_id(tmp_path):
    columns = proposed(customers().with_columns(home=pl.int_range(pl.len()) // 2), tmp_path, account="home")
    assert (columns.id, columns.account) == ("id", "home")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "callsheet.toml").write_text("mine")
    with pytest.raises(SettingsError, match="overwrites nothing"):
        proposed(customers(), tmp_path)
    assert (tmp_path / "callsheet.toml").read_text() == "mine"


@pytest.mark.parametrize(
    "names",
    [
        ("RUT Cliente", "Fuga", "Cargo Mensual", "Antigüedad (meses)"),
        ("Kundennummer", "Gekündigt", "Monatsbeitrag", "Kundendauer"),
        ("ACCOUNTNO", "IS_CHURNED", "MRR", "MONTHSASCUSTOMER"),
    ],
)
def test_roles_are_found_under_other_names_and_among_decoys(names, tmp_path):
    past = customers(
        invoice_id=lambda _, left: (f"F{n}" for n in range(len(left))),
        cancelled_order=lambda random, left: random.integers(2, size=len(left)),
        monthly_income=lambda random, left: random.uniform(900, 5000, len(left)),
        customer_age=lambda random, left: random.integers(18, 80, len(left)),
        zip_code=lambda random, left: random.choice([1001, 2002, 3003], len(left)),
    ).with_row_index("RowNumber")
    columns = proposed(past.rename(dict(zip(["id", "churned", "bill", "months"], names, strict=True))), tmp_path)
    assert (columns.id, columns.churned, columns.bill, columns.tenure) == names
    assert columns.categorical == ("zip_code",)


def test_a_row_number_is_no_id_and_a_file_without_one_runs(tmp_path):
    assert proposed(customers().drop("id").with_row_index("n"), tmp_path).id is None
    quicken(tmp_path)
    assert run(tmp_path).summary.rows.scored == 600


def test_under_an_active_column_zero_means_left(tmp_path):
    columns = proposed(customers().with_columns(active=1 - pl.col("churned")).drop("churned"), tmp_path)
    assert (columns.churned, columns.left) == ("active", ("0",))


def test_in_doubt_init_names_the_flag_and_writes_nothing(tmp_path):
    past = customers().with_columns(kind=pl.col("churned").replace_strict({1: "X", 0: "Q"})).drop("churned")
    for flags, question in [
        ({}, "'kind'.*--churned"),
        ({"churned": "kind"}, "--left"),
        ({"churned": "kind", "left": ["Z"]}, "'Q', 'X'"),
    ]:
        with pytest.raises(SettingsError, match=question):
            proposed(past, tmp_path, **flags)
    assert proposed(past, tmp_path, left=["x"]).churned == "kind"


def test_an_ambiguous_decimal_mark_can_be_settled_before_there_are_settings(tmp_path):
    past = customers().with_columns((pl.col("bill") + 0.001).cast(pl.Decimal(8, 3)))
    past.write_csv(tmp_path / "export.csv", separator=";")
    with pytest.raises(InputError, match="--decimal"):
        init(str(tmp_path / "export.csv"), tmp_path)
    init(str(tmp_path / "export.csv"), tmp_path, decimal=",")
    assert load_settings(tmp_path / "callsheet.toml").data.decimal == ","


def test_no_secret_of_an_address_is_written_or_printed(callsheet, tmp_path):
    customers().write_csv(tmp_path / "export.csv")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/export.csv"
        done = callsheet(
            "init", f"http://me:hush1@{place}?k=hush2&format=csv", cwd=tmp_path, env={"CALLSHEET_SOURCE_TOKEN": "hush3"}
        )
        server.shutdown()
    assert "hush" not in done.stdout + done.stderr + (tmp_path / "callsheet.toml").read_text()
    source = load_settings(tmp_path / "callsheet.toml").data.snapshots
    assert (source.path, source.token_env) == (f"http://{place}?format=csv", "CALLSHEET_SOURCE_TOKEN")


TELCO = ("CustomerID", "Monthly Charges", 1869, {"Churn Value", "Churn Score", "Churn Reason"})
TABLES = {
    "cordillera/cordillera_mobile.csv": ("customer_id", "monthly_bill", 821, set()),
    "telco/Telco-Customer-Churn.csv": ("customerID", "MonthlyCharges", 1869, set()),
    "telco/Telco_customer_churn.csv": TELCO,
    "maven/telecom_customer_churn.csv": ("Customer ID", "Monthly Charge", 1869, {"Churn Category", "Churn Reason"}),
    "bigml/churn-bigml-80.csv": (None, None, 388, set()),
    "iranian/Customer Churn.csv": (None, None, 495, set()),
    "cards/BankChurners.csv": ("CLIENTNUM", None, 1627, {"Naive_Bayes_Cl"}),
    "cell2cell/cell2celltrain.csv.zip": ("CustomerID", "MonthlyRevenue", 14711, set()),
    "fuga/BASEFUGA_GENERAL.csv": ("ID", None, 1137, set()),
    "ecommerce/E Commerce Dataset.xlsx": ("CustomerID", None, 948, set()),
}


@pytest.mark.parametrize("name", TABLES)
def test_public_tables_need_no_flag_and_lose_exactly_their_leaks(name, reference, tmp_path):
    history = init(str(reference / name), tmp_path)
    settings = load_settings(tmp_path / "callsheet.toml")
    leaks = {one.column[:14] for one in history.cleaning.left_out if one.leak}
    assert (settings.columns.id, settings.columns.bill, history.frame["__left"].sum(), leaks) == TABLES[name]
    assert settings.columns.show == ()


def test_fuga_trains_on_one_file_and_scores_the_other(reference, tmp_path):
    init(str(reference / "fuga/BASEFUGA_GENERAL.csv"), tmp_path)
    quicken(tmp_path)
    file = tmp_path / "callsheet.toml"
    file.write_text(file.read_text().replace("GENERAL", "VALIDACION", 1))
    assert run(tmp_path, accept=()).summary.rows.scored == 1200


def test_raw_cordillera_gives_as_good_a_bill_model_as_the_clean_file(reference, tmp_path):
    tidy = pl.read_csv(reference / "cordillera/cordillera_mobile_clean.csv")
    held_out = pl.read_csv(reference / "cordillera/splits.csv").filter(bill_split="test")
    tested = tidy.join(held_out, on="customer_id", how="semi")
    errors = []
    for name in ("cordillera_mobile.csv", "cordillera_mobile_clean.csv"):
        folder = tmp_path / name
        folder.mkdir()
        proposed(pl.read_csv(reference / "cordillera" / name).join(held_out, on="customer_id", how="anti"), folder)
        settings = load_settings(folder / "callsheet.toml")
        history = read_history(open_history(settings, folder, MONDAY), settings)
        card = fit_bills(history.bill_frame, history.cleaning, "auto").model.card
        rows = clean(tested, history, folder, id="customer_id").frame
        errors.append((rows["monthly_bill"] - pl.Series(Scorer(card).score(rows))).abs().mean())
    assert errors[0] <= errors[1] + 0.05
