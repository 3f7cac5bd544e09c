"""A peer: polars and CatBoost, with CatBoost's own SHAP values for the listed. No cleaning, drift or report.

polars_catboost.py train HISTORY MODEL
polars_catboost.py run SNAPSHOT MODEL FOLDER OFFER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from catboost import CatBoostClassifier, Pool

CATEGORIES = ["region", "plan", "contract", "payment_method", "roaming"]
NOT_INPUTS = ["customer_id", "phone", "churned"]


def read(file: str) -> pl.DataFrame:
    return pl.read_csv(file, schema_overrides=dict.fromkeys(CATEGORIES, pl.Categorical))


def pool(customers: pl.DataFrame, labels: pl.Series | None = None) -> Pool:
    inputs = customers.drop(NOT_INPUTS, strict=False).with_columns(
        pl.col(CATEGORIES).fill_null("unknown"), pl.selectors.numeric().cast(pl.Float32)
    )
    # CatBoost takes float32 and category columns from pandas without going row by row.
    return Pool(inputs.to_pandas(), None if labels is None else labels.to_numpy(), cat_features=CATEGORIES)


def train(history: str, model_file: str) -> None:
    customers = read(history)
    # One-hot categories spare the slow target statistics when scoring.
    model = CatBoostClassifier(iterations=150, depth=3, one_hot_max_size=16, verbose=False, allow_writing_files=False)
    model.fit(pool(customers, customers["churned"])).save_model(model_file)


def run(snapshot: str, model_file: str, folder: str, offer: str) -> None:
    model, customers = CatBoostClassifier().load_model(model_file), read(snapshot)
    risk = pl.Series("risk", model.predict_proba(pool(customers))[:, 1])
    scores = customers.select("customer_id", risk, expected_gain=risk * 0.3 * 300 - float(offer))
    scores.write_parquet(Path(folder) / "scores.parquet", compression="lz4")

    pays = scores["expected_gain"] > 0
    listed = customers.filter(pays)
    strongest = np.argsort(-model.get_feature_importance(pool(listed), type="ShapValues")[:, :-1], axis=1)
    names = pl.Series(model.feature_names_)
    reasons = {f"reason_{rank + 1}": names.gather(strongest[:, rank]) for rank in range(3)}
    calls = scores.filter(pays).with_columns(listed["monthly_bill"], listed["phone"], **reasons)
    calls.sort("expected_gain", descending=True).with_row_index("rank", 1).write_csv(Path(folder) / "calling_list.csv")


if __name__ == "__main__":
    train(*sys.argv[2:]) if sys.argv[1] == "train" else run(*sys.argv[2:])
