from datetime import date

from jobs.workers.processes import process_pool
from pipeline.features.history import read_history
from pipeline.models.fitting import churn
from pipeline.models.training import train_model
from tests.histories import customers, settings_for, table_of

DAY = date(2027, 1, 4)


def test_worker_processes_give_the_same_model_also_where_one_fold_chooses_the_recipe(tmp_path, monkeypatch):
    monkeypatch.setattr(churn, "_ENOUGH_LEAVERS", 10)
    settings = settings_for(bill=None)
    history = read_history(table_of(customers(400).drop("bill", "months"), tmp_path), settings)
    with process_pool(1, "spawn") as workers:
        model = train_model(history, settings, DAY, lambda _: None, workers).model
    assert model == train_model(history, settings, DAY, lambda _: None).model
    assert len(model.fold_cards) == 5 and model.better_than_chance
