import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.response import hillstrom
from pipeline.core.columns import ACCOUNT, KEY, LEFT, OFFER, RISK
from pipeline.features.schema import UNSEEN
from pipeline.models.response.experiment import CONTROL_SHARE, EXPECTED, SELECTED_ON, TREATED, chance_within
from pipeline.models.response.learning import learn_response
from pipeline.models.response.model import Response
from pipeline.models.response.past_experiment import as_experiment, unbalanced_input
from pipeline.models.response.responder import Responder

TODAY = date(2027, 12, 27)
INPUTS = ["age", "plan", "noise"]
PLANS = pl.Enum(["Basic", "Plus", "Gold", UNSEEN])
YOUNG, GOLD = pl.col("age") <= 40, pl.col("plan") == "Gold"


def experiment(size, save_rate, *, seed=0, weeks_ago=13, calibration=1.0, offer="", share=0.1):
    random = np.random.default_rng([seed, weeks_ago])
    risk = random.uniform(0.2, 0.6, size)
    rows = pl.DataFrame(
        {
            ACCOUNT: random.integers(1 << 62, size=size, dtype=np.uint64),
            "age": random.integers(18, 80, size).astype(float),
            "plan": pl.Series(random.choice(["Basic", "Plus", "Gold"], size), dtype=PLANS),
            "noise": pl.Series(np.where(random.random(size) < 0.1, np.nan, random.random(size)), nan_to_null=True),
            RISK: risk,
            EXPECTED: chance_within(risk, min(weeks_ago / 13, 1)),
            TREATED: random.random(size) >= share,
            OFFER: offer,
            SELECTED_ON: TODAY - timedelta(weeks=weeks_ago),
            CONTROL_SHARE: share,
        }
    )
    chance = pl.col(EXPECTED) * calibration * (1 - pl.col(TREATED) * save_rate)
    return rows.with_columns((chance > pl.Series(random.random(size))).alias(LEFT), pl.col(ACCOUNT).alias(KEY))


def common(*parts):
    return learn_response(pl.concat(parts), {"": 0.3}, [], TODAY).offers[""]


def test_without_outcomes_the_belief_stands():
    assert learn_response(experiment(500, 0.1, weeks_ago=0), {"": 0.3}, INPUTS, TODAY) == Response.assumed({"": 0.3})


def test_evidence_moves_the_rate_from_part_of_a_horizon_and_narrows_its_interval():
    early, late = (common(experiment(4000, 0.05, weeks_ago=weeks)) for weeks in (4, 13))
    assert early.rate.value < 0.17
    assert late.rate.low < 0.05 < late.rate.value < 0.15
    assert max(late.doubt, early.doubt) < 0.6 * Response.assumed({"": 0.3}).offers[""].doubt


def test_the_controls_overrule_risks_that_are_far_too_high():
    assert common(experiment(10_000, 0.0, calibration=0.55)).rate.value == pytest.approx(0, abs=0.1)


def test_an_offer_that_stops_working_shows_within_a_quarter_and_a_steady_one_shows_no_change():
    year = [experiment(150, 0.4, weeks_ago=weeks) for weeks in range(11, 63)]
    stopped, steady = (
        common(*year, *(experiment(150, rate, weeks_ago=weeks) for weeks in range(1, 11))) for rate in (0.0, 0.4)
    )
    assert stopped.rate.value < 0.15
    assert abs(stopped.changed_on - (TODAY - timedelta(weeks=10))) <= timedelta(weeks=3)
    assert (steady.changed_on, steady.rate.value) == (None, pytest.approx(0.4, abs=0.05))


def test_lines_that_leave_together_are_no_more_evidence_than_their_accounts():
    rows = experiment(1000, 0.2)
    assert common(rows, rows, rows).doubt == pytest.approx(common(rows).doubt, rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_customers_who_all_respond_alike_get_no_card(seed):
    response = learn_response(experiment(3000, 0.3, seed=seed), {"": 0.3}, INPUTS, TODAY)
    assert not response.contest.won
    assert not response.is_personal


@pytest.mark.parametrize("error", [0.6, 0.85])
def test_an_error_in_the_risks_is_not_taken_for_a_response(error):
    rows = experiment(12_000, 0.3, calibration=pl.when(GOLD).then(error).otherwise(1.0))
    assert not learn_response(rows, {"": 0.3}, INPUTS, TODAY).is_personal


def test_a_slight_difference_wins_only_where_the_risks_were_learned_from_many_leavers():
    rows = experiment(2500, pl.when(GOLD).then(0.47).otherwise(0.25), seed=3)
    many, few = (learn_response(rows, {"": 0.3}, INPUTS, TODAY, training_leavers=count) for count in (5000, 300))
    assert (many.is_personal, few.is_personal) == (True, False)


def test_levels_that_respond_alike_are_found_together():
    rows = experiment(5000, 0.0).with_columns(pl.Series("plan", list("ABCD") * 1250, pl.Enum([*"ABCD", UNSEEN])))
    truth = pl.when(pl.col("plan").is_in(["A", "C"])).then(0.6).otherwise(0.0)
    rows = rows.with_columns(pl.col(LEFT) & (pl.lit(np.random.default_rng(0).random(5000)) > truth * pl.col(TREATED)))
    rates = Responder(learn_response(rows, {"": 0.3}, INPUTS, TODAY)).save_rates(rows)[""]
    assert np.abs(rates - rows.select(truth).to_series().to_numpy()).mean() < 0.06


@pytest.fixture(scope="module")
def mixed():
    truth = pl.when(YOUNG).then(0.6).when(GOLD).then(-0.3).otherwise(0.2)
    rows = experiment(8000, truth).with_columns(truth=truth)
    return rows, learn_response(rows, {"": 0.3}, INPUTS, TODAY)


def test_a_card_finds_who_responds_and_who_is_driven_away(mixed):
    rows, response = mixed
    stored = Response.model_validate_json(response.as_json())
    rates = pickle.loads(pickle.dumps(Responder(stored))).save_rates(rows)[""]
    assert np.abs(rates - rows["truth"].to_numpy()).mean() < 0.06
    best, *_, worst = response.offers[""].groups
    assert [(one.column, one.up_to) for one in best.conditions] == [("age", pytest.approx(40, abs=2))]
    assert worst.save_rate < -0.15 and ("Gold",) in [one.levels for one in worst.conditions]
    assert response.contest.qini.area.low > 0


def test_a_card_reads_levels_by_name_and_does_without_a_column(mixed):
    rows, response = mixed
    responder = Responder(response)
    reordered = rows.with_columns(pl.col("plan").cast(pl.String).cast(pl.Enum(["Gold", "Trial", "Plus", "Basic"])))
    assert responder.save_rates(reordered)[""] == pytest.approx(responder.save_rates(rows)[""])
    assert responder.save_rates(rows.drop("plan"))[""].mean() == pytest.approx(rows["truth"].mean(), abs=0.06)


def test_a_card_is_kept_between_contests_and_follows_the_common_rate(mixed):
    rows, response = mixed
    later = pl.concat([rows.drop("truth"), experiment(8000, pl.when(YOUNG).then(0.3).otherwise(-0.2), weeks_ago=5)])
    updated = learn_response(later, {"": 0.3}, INPUTS, TODAY + timedelta(7), response)
    before, after = response.offers[""], updated.offers[""]
    assert (updated.contest, after.card.lookups) == (response.contest, before.card.lookups)
    assert after.groups[0].save_rate == pytest.approx(0.3, abs=0.12)
    assert not learn_response(later, {"": 0.3}, [], TODAY, response).is_personal


def test_each_of_several_offers_goes_to_those_it_suits():
    truths = {"data": pl.when(YOUNG).then(0.6).otherwise(0.1), "gift": pl.when(GOLD).then(0.6).otherwise(0.2)}
    rows = pl.concat(
        experiment(3000, truth, seed=len(name) + at, offer=name) for at, (name, truth) in enumerate(truths.items())
    )
    response = learn_response(rows, {"data": 0.3, "gift": 0.3, "untried": 0.25}, INPUTS, TODAY)
    rates = rows.with_columns(**Responder(response).save_rates(rows))
    assert rates.filter(YOUNG, ~GOLD).select((pl.col("data") > pl.col("gift")).mean()).item() > 0.9
    assert rates.filter(~YOUNG, GOLD).select((pl.col("data") < pl.col("gift")).mean()).item() > 0.9
    assert set(rates["untried"]) == {0.25}


def history(treated, seed=0):
    rows = experiment(4000, 0.3, seed=seed, share=0.5)
    return rows.select(KEY, RISK, LEFT, *INPUTS, pl.when(treated).then(pl.lit("Gift ")).alias(OFFER))


def test_a_past_experiment_passes_only_if_its_groups_look_alike():
    assert [unbalanced_input(history(pl.col(TREATED), seed), [*INPUTS, RISK]) for seed in range(10)] == [None] * 10
    assert unbalanced_input(history(pl.col(TREATED) | (pl.col(RISK) > 0.55)), [*INPUTS, RISK]) == RISK
    assert unbalanced_input(history(pl.col(TREATED) & ~GOLD), INPUTS) == "plan"


def test_a_past_experiment_is_matched_to_the_offers_by_name():
    rows = history(pl.col(TREATED))
    assert set(as_experiment(rows, ["gift", "data"], TODAY)[OFFER]) == {"gift"}
    assert as_experiment(rows, [""], TODAY).height == rows.height
    assert as_experiment(rows, ["data"], TODAY).is_empty()


def test_on_hillstroms_trial_the_qini_area_matches_the_best_peers(reference):
    with threadpool_limits(1):
        areas = hillstrom(reference / "hillstrom" / "hillstrom.csv", None, resamples=1)
    assert areas.filter(learner="Callsheet")["Qini area"].item() > 9.04


ODD = {
    "a blank input": pl.lit(None, pl.Float64).alias("age"),
    "nothing varies": [pl.lit(0.5).alias(name) for name in ("age", "noise", "plan", RISK, EXPECTED)],
    "certain risks": [pl.col(RISK).round().clip(1e-13, 1).alias(name) for name in (RISK, EXPECTED)],
    "no controls yet": pl.lit(True).alias(TREATED),
    "no called leaver": pl.col(LEFT) & ~pl.col(TREATED),
    "nobody left": pl.lit(False).alias(LEFT),
    "everybody left": pl.lit(True).alias(LEFT),
    "one account": pl.lit(7, pl.UInt64).alias(ACCOUNT),
    "an offer given once": pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("rare")).otherwise(OFFER).alias(OFFER),
    "an offer for controls alone": pl.when(~pl.col(TREATED)).then(pl.lit("rare")).otherwise(OFFER).alias(OFFER),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("oddity", ODD)
def test_odd_experiments_give_save_rates_that_can_be_stored_and_used(oddity):
    rows = experiment(1500, pl.when(YOUNG).then(0.9).otherwise(0), share=0.3).with_columns(ODD[oddity])
    response = learn_response(rows, {"": 0.3, "rare": 1.0}, INPUTS, TODAY)
    for rates in Responder(Response.model_validate_json(response.as_json())).save_rates(rows).values():
        assert (np.abs(rates) <= 1).all()
