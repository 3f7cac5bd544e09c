import numpy as np
import polars as pl
import pytest

from pipeline.core.columns import ID, KEY, LEFT, ROW, WEIGHT
from pipeline.core.metrics import auc, auc_estimate, calibration_bins
from pipeline.models.fitting.assembly import assemble, blend
from pipeline.models.fitting.binning import bin_inputs
from pipeline.models.fitting.churn import CHURN_STEPS, fit_churn
from pipeline.models.fitting.derived_features import derived_features
from pipeline.models.fitting.design import checked, fit_logistic
from pipeline.models.fitting.folds import deal_folds, thinned
from pipeline.models.fitting.pruning import MOST_LOSS, pruned
from pipeline.models.fitting.rules import fit_rules
from pipeline.models.fitting.stacking import fit_stack
from pipeline.models.fitting.trees import Booster
from pipeline.models.fitting.validation import cross_validate
from pipeline.models.scorecard import Lookup, NumberAxis
from pipeline.models.scorer import risk, with_derived

CORDILLERA = {"id": "customer_id", "bill": "monthly_bill", "tenure": "tenure_months", "ignore": ["signup_date"]}
NORTH_WITH_TICKETS = (pl.col("region") == "North") & (pl.col("tickets") >= 2)
PLANTED = pl.when(NORTH_WITH_TICKETS).then(0.7).when(pl.col("tenure").is_between(11, 14)).then(0.5).otherwise(0.1)


def customers(true_risk, rows, seed=0):
    random = np.random.default_rng(seed)
    people = pl.DataFrame(
        {
            "region": random.choice(["North", "South", "East", "West"], rows),
            "town": random.choice(list("abcdefghijklmnop"), rows),
            "tickets": random.poisson(1, rows),
            "tenure": random.integers(0, 60, rows),
            "data": pl.Series(random.gamma(2, 5, rows).round(2)).scatter(np.arange(0, rows, 20), None),
        }
    )
    return people.with_columns(churned=(pl.Series(random.random(rows)) < true_risk).cast(int))


def fit(history, kind="auto", frame=None):
    return fit_churn(history.frame if frame is None else frame, history.cleaning, kind, lambda _: None)


def rules_of(history, frame=None):
    return fit_rules(history.frame if frame is None else frame, history.cleaning.churn_inputs, ())


@pytest.fixture(scope="module")
def planted(history_of):
    return history_of(customers(PLANTED, 3000), {"tenure": "tenure"})[0]


@pytest.fixture(scope="module")
def cordillera(reference, history_of):
    history, _ = history_of(reference / "cordillera" / "cordillera_mobile_clean.csv", CORDILLERA)
    learn = pl.read_csv(reference / "cordillera" / "splits.csv").filter(churn_split="train")["customer_id"]
    is_learned = pl.col(ID).is_in(learn.to_list())
    return history, history.frame.filter(is_learned), history.frame.filter(~is_learned)


def test_logistic_regression_gives_the_published_auc_and_confusion_matrix(cordillera):
    history, learn, test = cordillera
    risks, left = risk(fit(history, "logistic", learn).card, test), test[LEFT].to_numpy()
    assert auc(risks, left) == pytest.approx(0.723, abs=0.0005)
    assert np.bincount(2 * left + (risks >= 0.5)).tolist() == [1032, 10, 175, 30]


def test_the_automatic_model_loses_little_money_on_fresh_customers_and_is_calibrated(cordillera, reference):
    history, learn, _ = cordillera
    fresh = pl.read_parquet(reference / "cordillera" / "fresh_with_truth.parquet")
    fresh = fresh.cast({name: learn.schema[name] for name in history.cleaning.churn_inputs})
    risks, truth = risk(fit(history, "auto", learn).card, fresh), fresh["true_risk"].to_numpy()
    ours, best = (np.where(by >= 40 / 300, 40, 300 * truth).mean() for by in (risks, truth))
    assert ours - best <= 1.0
    bins = calibration_bins(risks, fresh["churned"].to_numpy() == 1)
    assert np.mean([abs(one.predicted - one.observed.value) for one in bins]) <= 0.015


def test_the_automatic_model_recovers_a_rule_and_a_band_and_reports_honest_risks(planted):
    steps, frame = [], planted.frame
    fitted = fit_churn(frame, planted.cleaning, "auto", steps.append)
    truth = frame.select(PLANTED).to_series().to_numpy()
    assert np.abs(risk(fitted.card, frame) - truth).mean() < 0.02
    assert len(steps) <= CHURN_STEPS
    validated = cross_validate(frame, fitted)
    for fold, card in enumerate(validated.fold_cards):
        assert validated.held_out[fitted.folds == fold] == pytest.approx(risk(card, frame.filter(fitted.folds == fold)))

    absurd = frame.with_columns(data=1e9, tenure=1e6).filter(~NORTH_WITH_TICKETS)
    assert risk(fitted.card, absurd).max() < 0.35
    for rows in (frame.head(5), frame.filter(~pl.col(LEFT)).head(40), frame.filter(LEFT).head(1)):
        assert np.isfinite(risk(fitted.recipe.fit(rows), frame)).all()


def test_a_customer_on_four_dates_is_not_four_times_the_evidence(history_of):
    history, _ = history_of(customers(0.2, 800))
    once, repeated = history.frame, pl.concat([history.frame] * 4)
    assert risk(rules_of(history, repeated), once) == pytest.approx(risk(rules_of(history), once), abs=0.05)
    intervals = [
        auc_estimate(rows["tenure"].to_numpy(), rows[LEFT].to_numpy(), None, rows[KEY].to_numpy())
        for rows in (once, repeated)
    ]
    assert intervals[1].low == pytest.approx(intervals[0].low, abs=0.001)


def test_pure_noise_gives_about_the_base_rate_and_a_held_out_auc_near_a_half(history_of):
    history, _ = history_of(customers(0.2, 1500))
    fitted, left = fit(history), history.frame[LEFT].to_numpy()
    assert np.abs(risk(fitted.card, history.frame) - left.mean()).mean() < 0.02
    assert auc(cross_validate(history.frame, fitted).held_out, left) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_leavers_in_a_tiny_group_are_not_taken_for_a_rule(history_of, seed):
    history, _ = history_of(customers(0.015, 3000, seed))
    assert risk(rules_of(history), history.frame).max() < 0.15


def test_the_order_of_inputs_changes_nothing(planted):
    inputs = planted.cleaning.churn_inputs
    assert fit_rules(planted.frame[:800], inputs[::-1], ()) == rules_of(planted, planted.frame[:800])
    assert Booster(planted.frame, inputs[::-1]).grow(10).card(10) == Booster(planted.frame, inputs).grow(10).card(10)


@pytest.mark.parametrize(
    "learner", [fit_logistic, lambda *given: fit_rules(*given, ()), lambda *given: Booster(*given).grow(45).card(45)]
)
def test_weights_undo_the_thinning_of_stayers(planted, learner):
    frame = pl.concat([planted.frame.filter(LEFT), thinned(planted.frame.filter(~pl.col(LEFT)), 800)])
    card = learner(frame, planted.cleaning.churn_inputs)
    assert risk(card, planted.frame).mean() == pytest.approx(planted.frame[LEFT].mean(), abs=0.015)


@pytest.mark.parametrize("kind", ["logistic", "boosted", "auto"])
def test_a_tiny_history_of_one_category_without_ids_is_learned(history_of, kind):
    rows = pl.DataFrame({"plan": ["A"] * 30 + ["B"] * 70, "churned": [1] * 13 + [0] * 85 + [1] * 2})
    history, _ = history_of(rows)
    frame = history.frame.with_columns(pl.col("plan").to_physical().cast(pl.UInt64).alias(name) for name in (KEY, ROW))
    fitted = cross_validate(frame, fit(history, kind, frame))
    on_a = (frame["plan"] == "A").to_numpy()
    assert fitted.held_out[on_a].mean() > 0.3 > 0.1 > fitted.held_out[~on_a].mean()


@pytest.mark.parametrize("value", [None, 3.0])
def test_inputs_that_are_blank_or_constant_in_a_fold_are_passed_over(planted, value):
    frame = planted.frame[:300].with_columns(data=pl.lit(value, pl.Float64).alias("data"), town=pl.col("town").first())
    for inputs in (["data", "town"], ["data", "town", "tickets"]):
        for card in (
            fit_logistic(frame, inputs),
            fit_rules(frame, inputs, ()),
            Booster(frame, inputs).grow(10).card(10),
        ):
            assert set(card.spreads) <= {"tickets"}
            assert risk(card, frame).mean() == pytest.approx(frame[LEFT].mean(), abs=0.01)


def test_an_input_far_from_zero_is_fitted_like_one_near_it(planted):
    far = planted.frame.with_columns(pl.col("tenure") + 1e12)
    near = risk(fit_logistic(planted.frame, ["tenure"]), planted.frame)
    assert risk(fit_logistic(far, ["tenure"]), far) == pytest.approx(near, abs=1e-4)


def test_pruning_takes_out_faint_interactions_and_keeps_a_strong_one(planted):
    frame = planted.frame
    trees = Booster(frame, planted.cleaning.churn_inputs).grow(45).card(45)
    rule = Lookup(axes=[NumberAxis(input=name, cuts=[1]) for name in ("data", "tickets")], values=[0, 2, 0, *[0] * 6])
    card = blend(frame, [(0.03, trees), (1, assemble(frame, -2, lookups=[rule]))])
    shorter = pruned(card, frame)
    joint = [{axis.input for axis in one.axes} for one in shorter.lookups if len(one.axes) > 1]
    assert {"data", "tickets"} in joint and len(shorter.lookups) < len(card.lookups) / 2
    before, after = risk(card, frame), risk(shorter, frame)
    assert np.mean(before * np.log(before / after) + (1 - before) * np.log((1 - before) / (1 - after))) <= MOST_LOSS


def test_a_card_that_departs_from_its_estimator_is_refused(planted):
    with pytest.raises(RuntimeError, match="does not reproduce"):
        checked(fit_logistic(planted.frame, ["tickets"]), planted.frame, np.zeros(10))


def test_a_customers_rows_share_a_fold_and_leavers_are_spread_evenly(planted):
    twice = pl.concat([planted.frame, planted.frame.reverse()])
    left = twice[LEFT].to_numpy()
    folds = deal_folds(twice, left)
    assert folds.tolist() == folds[::-1].tolist()
    assert np.ptp(np.bincount(folds, left)) <= 2


def test_stacking_tames_an_overconfident_model_and_drops_a_useless_one():
    random = np.random.default_rng(0)
    truth = random.normal(-1.5, 1, 20_000)
    frame = pl.DataFrame({LEFT: random.logistic(size=len(truth)) < truth, WEIGHT: 1.0})
    stack = fit_stack(frame, np.column_stack([1.25 * truth + 1, random.normal(size=len(truth))]), np.array([0.7, 0.3]))
    assert (*stack.weights, stack.shift) == pytest.approx((0.8, 0, -0.8), abs=0.05)
    assert stack.weights[1] == 0


def test_derived_features_measure_what_they_say(history_of):
    fee = pl.when(pl.col("region") == "North").then(10).otherwise(30)
    rows = customers(0.2, 600).drop_nulls().with_columns(pl.col("data") - pl.col("data").min())
    history, _ = history_of(rows.with_columns(bill=fee + 2 * pl.col("data")), {"bill": "bill", "tenure": "tenure"})
    frame = with_derived(derived_features(history.frame, history.cleaning), history.frame)
    assert frame["__residual_base_price"].to_numpy() == pytest.approx(2 * frame["data"].to_numpy(), abs=0.01)
    assert frame["__residual_average"].mean() == pytest.approx(0, abs=0.01)
    assert frame["__residual_expected"].abs().max() < 0.01
    assert frame["__ratio_tickets"].equals(frame["tickets"] / (frame["tenure"] + 1))


def test_a_bill_has_no_residual_where_its_usage_is_blank(history_of):
    rows = customers(0.2, 900).drop_nulls().with_columns(bill=10 + 2 * pl.col("data"))
    gaps = rows.with_columns(pl.when(pl.int_range(pl.len()) % 25 > 0).then("data"))
    history, _ = history_of(gaps, {"bill": "bill"})
    frame = with_derived(derived_features(history.frame, history.cleaning), history.frame)
    assert frame["data"].has_nulls() and frame["__residual_expected"].is_null().equals(frame["data"].is_null())


def test_a_blank_that_means_none_keeps_its_residual(history_of):
    has_extra = pl.int_range(pl.len()) % 2 == 0
    rows = customers(0.2, 900).drop_nulls().with_columns(extra=pl.when(has_extra).then(pl.lit("TV")))
    history, _ = history_of(rows.with_columns(bill=10 + 2 * pl.col("data") + 15 * has_extra), {"bill": "bill"})
    frame = with_derived(derived_features(history.frame, history.cleaning), history.frame)
    assert frame["extra"].has_nulls() and frame["__residual_expected"].abs().fill_null(1).max() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_runs_between_two_kinds_of_customer(seed):
    random = np.random.default_rng(seed)
    usual, apart = random.uniform(0, 4, 9_100), random.uniform(7, 16, 900)
    (binned,) = bin_inputs(pl.DataFrame({"fee": np.concatenate([usual, apart])}), ["fee"])
    assert min((usual > cut).sum() + (apart <= cut).sum() for cut in binned.axis.cuts) <= 20


def test_a_long_tail_gets_no_more_cuts_than_even_values():
    ranks = np.linspace(0.0001, 0.9999, 10_000)
    even, tailed = bin_inputs(pl.DataFrame({"even": ranks, "tailed": -np.log(ranks)}), ["even", "tailed"])
    assert len(tailed.axis.cuts) == len(even.axis.cuts)
