from datetime import date

import numpy as np
import polars as pl
import pytest

from pipeline.core.columns import ACCOUNT, ACCOUNT_ID, KEY, LEFT
from pipeline.features.history import read_history
from pipeline.models.fitting.clusters import independent_share
from pipeline.models.fitting.folds import deal_folds
from pipeline.models.training import train_model
from tests.histories import customers, learn, settings_for, table_of


def lines_of(accounts, left=False):
    keys = pl.int_range(len(accounts), dtype=pl.UInt64, eager=True)
    return pl.DataFrame({KEY: keys, ACCOUNT: pl.Series(accounts, dtype=pl.UInt64) + 10**6, LEFT: left})


def test_a_trait_that_only_tells_accounts_apart_does_not_raise_the_baseline(tmp_path):
    random, account = np.random.default_rng(0), np.arange(1200) // 8
    traits = {f"trait_{number}": random.normal(size=150).round(2)[account] for number in range(3)}
    lines = pl.DataFrame({"id": np.arange(1200), "account": account + 1, **traits})
    lines = lines.with_columns(churned=(random.random(150) < 0.3)[account])
    settings = settings_for(account="account", bill=None)
    settings = settings.model_copy(update={"model": settings.model.model_copy(update={"churn": "boosted"})})
    history = read_history(table_of(lines, tmp_path), settings)
    model = train_model(history, settings, date(2027, 1, 4), lambda _: None).model
    assert model.baseline.low < 0.5 < model.baseline.high
    assert model.baseline.high - model.baseline.low > 0.15, "there are 150 outcomes, not 1,200"


def test_spellings_of_an_account_share_a_fold_and_lines_without_one_do_not(tmp_path):
    def accounts(*_):
        return ["0" if line < 8 else f"{line // 4:0{line % 4 + 1}}" for line in range(600)]

    frame = learn(customers(account=accounts), tmp_path, account="account").frame
    folds = frame.with_columns(fold=deal_folds(frame)).group_by(pl.col(ACCOUNT_ID).cast(int)).agg("fold")
    folds = {account: set(own) for account, own in folds.iter_rows()}
    assert len(folds.pop(0)) > 1
    assert {len(own) for own in folds.values()} == {1}


def test_a_resellers_lines_are_dealt_singly_and_a_customer_who_moved_stays_whole():
    lines = lines_of([0] * 500 + list(range(1, 501)))
    assert np.ptp(np.bincount(deal_folds(lines))) <= 1
    folds = deal_folds(pl.concat([lines, lines.with_columns(pl.col(ACCOUNT).reverse())]))
    assert folds[:1000].tolist() == folds[1000:].tolist()


def test_lines_count_as_one_piece_of_evidence_only_if_they_leave_together():
    account, left = np.arange(4000) // 4, np.random.default_rng(0).random(4000) < 0.3
    assert independent_share(lines_of(account, left)) == pytest.approx(1, abs=0.1)
    assert independent_share(lines_of(account, left[account])) == pytest.approx(1 / 4)
