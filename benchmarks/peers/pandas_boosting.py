"""A peer: pandas and scikit-learn's boosting, with SHAP values for the listed. No cleaning, drift or report.

pandas_boosting.py train HISTORY MODEL
pandas_boosting.py run SNAPSHOT MODEL FOLDER OFFER
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import shap
from sklearn.ensemble import HistGradientBoostingClassifier

CATEGORIES = ["region", "plan", "contract", "payment_method", "roaming"]


def read(file: str) -> pd.DataFrame:
    return pd.read_csv(file, engine="pyarrow", dtype_backend="pyarrow")


def matrix(customers: pd.DataFrame, levels: dict[str, pd.Index]) -> pd.DataFrame:
    inputs = customers.drop(columns=["customer_id", "phone", "churned"], errors="ignore")
    codes = {
        name: inputs[name].astype("category").cat.set_categories(known).cat.codes for name, known in levels.items()
    }
    return inputs.assign(**codes).astype("float64")


def train(history: str, model_file: str) -> None:
    customers = read(history)
    levels = {name: customers[name].astype("category").cat.categories for name in CATEGORIES}
    model = HistGradientBoostingClassifier(max_depth=3, learning_rate=0.04, max_iter=150, min_samples_leaf=30)
    joblib.dump((model.fit(matrix(customers, levels), customers["churned"].to_numpy(int)), levels), model_file)


def run(snapshot: str, model_file: str, folder: str, offer: str) -> None:
    model, levels = joblib.load(model_file)
    customers = read(snapshot)
    inputs = matrix(customers, levels)
    scores = customers[["customer_id"]].assign(risk=model.predict_proba(inputs)[:, 1])
    scores["expected_gain"] = scores["risk"] * 0.3 * 300 - float(offer)
    scores.to_parquet(Path(folder) / "scores.parquet", index=False)

    pays = scores["expected_gain"] > 0
    strongest = np.argsort(-shap.TreeExplainer(model).shap_values(inputs[pays], check_additivity=False), axis=1)
    reasons = {f"reason_{rank + 1}": inputs.columns.to_numpy()[strongest[:, rank]] for rank in range(3)}
    calls = scores[pays].join(customers.loc[pays, ["monthly_bill", "phone"]]).assign(**reasons)
    calls = calls.sort_values("expected_gain", ascending=False)
    calls.set_axis(pd.RangeIndex(1, len(calls) + 1, name="rank")).to_csv(Path(folder) / "calling_list.csv")


if __name__ == "__main__":
    train(*sys.argv[2:]) if sys.argv[1] == "train" else run(*sys.argv[2:])
