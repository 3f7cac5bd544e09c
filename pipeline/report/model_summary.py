"""Every figure of the model report, from predictions for customers that the predicting model never saw."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.core.arrays import Floats
from pipeline.core.columns import KEY, LEFT, WEIGHT
from pipeline.core.metrics import CalibrationBin, calibration_bins
from pipeline.core.record import Record
from pipeline.models.evaluation.bills import BillAccuracy, judge_bills
from pipeline.models.evaluation.importance import Importance, permutation_importance
from pipeline.models.evaluation.leaderboard import Leaderboard, compare_methods
from pipeline.models.evaluation.learning import Learning, judge_learning
from pipeline.models.fitting.clusters import repeated_customers
from pipeline.models.fitting.executors import IN_PROCESS, on_one_thread
from pipeline.models.fitting.folds import sample_rows
from pipeline.models.survival import RetentionCurves
from pipeline.models.training import Trained
from pipeline.policy.economics import Terms
from pipeline.policy.hindsight import Calls, Outcomes, judge_calls

EVALUATION_STEPS = 3
_MOST_COMPARED = 60_000
_MOST_SHUFFLED_CELLS = 300_000
_FEWEST_SHUFFLED = 5_000


class Evaluation(Record):
    leavers: int
    offer: float
    save_rate: float
    mean_loss: float
    calls: Calls
    calibration: tuple[CalibrationBin, ...]
    leaderboard: Leaderboard
    learning: Learning
    importance: tuple[Importance, ...]
    retention: RetentionCurves | None
    bills: BillAccuracy | None

    @property
    def calibration_error(self) -> float:
        gaps = [abs(each.predicted - each.observed.value) for each in self.calibration]
        return float(np.average(gaps, weights=[each.rows for each in self.calibration]))

    @property
    def is_calibrated(self) -> bool:
        """Two of ten intervals may miss by chance, and a gap of a point or two changes few calls."""
        misses = sum(not each.observed.low <= each.predicted <= each.observed.high for each in self.calibration)
        return misses <= 2 or self.calibration_error < 0.02


def evaluate(
    trained: Trained, terms: Terms, loss: Floats, progress: Callable[[str], None], executor: Executor = IN_PROCESS
) -> Evaluation:
    """`loss` is each row's lost_customer. `progress` is called EVALUATION_STEPS times."""
    frame, churn, inputs = trained.frame, trained.churn, trained.model.cleaning.churn_inputs
    outcomes = Outcomes(frame[LEFT].to_numpy(), loss, frame[WEIGHT].to_numpy(), terms)
    progress("Drawing the learning curve")
    learning = executor.submit(on_one_thread, judge_learning, frame, churn)
    with threadpool_limits(1):
        progress("Comparing other methods")
        leaderboard = _leaderboard(trained, outcomes)
        progress("Weighing the inputs")
        rows = sample_rows(frame.height, max(_MOST_SHUFFLED_CELLS // len(inputs), _FEWEST_SHUFFLED))
        importance = permutation_importance(frame[rows], churn.folds[rows], churn.fold_cards, inputs)
    return Evaluation(
        leavers=outcomes.left.sum() if repeated_customers(frame) is None else frame.filter(LEFT)[KEY].n_unique(),
        offer=terms.offer,
        save_rate=terms.save_rate,
        mean_loss=np.average(loss, weights=outcomes.weights),
        calls=judge_calls(churn.held_out, outcomes, frame, trained.model.segments, trained.groups),
        calibration=calibration_bins(churn.held_out, outcomes.left, outcomes.weights),
        leaderboard=leaderboard,
        learning=learning.result(),
        importance=importance,
        retention=trained.survival.curves if trained.survival else None,
        bills=judge_bills(trained.bills) if trained.bills else None,
    )


def _leaderboard(trained: Trained, outcomes: Outcomes) -> Leaderboard:
    rows, churn = sample_rows(trained.frame.height, _MOST_COMPARED), trained.churn
    compared = replace(outcomes, left=outcomes.left[rows], weights=outcomes.weights[rows], loss=outcomes.loss[rows])

    def gain(risk: Floats) -> float:
        return compared.gain(compared.worth_calling(risk))

    inputs = trained.model.cleaning.churn_inputs
    return compare_methods(trained.frame[rows], inputs, churn.folds[rows], churn.held_out[rows], gain)
