"""Weighs the controls of each quarter and offer so that they stand for its called customers (post-stratification).

Controls are never called, so those who are selected again have all lived through a horizon unaided. They are steadier
than their risks say, in ways that the risks cannot see. A called customer for whom the call worked has passed no such
test, and is like a control who is selected for the first time. So such controls stand for these customers too.
"""

from pipeline.monitoring.trial import Comparison, Stratum, Sums, Trial, pooled

_MOST_WEIGHT = 4
"""No control counts for more than so many of the others, or a handful would decide the result."""
_LEAST_SAVE_RATE = -0.5
_ROUNDS = 2


def weighed_strata(trial: Trial) -> list[Stratum]:
    """The weights rest on the save rate, which rests on the weights, so they are found in a few rounds."""
    strata = list(trial.strata)
    for _ in range(_ROUNDS):
        untested = _untested_share(pooled(strata))
        strata = [one.model_copy(update={"comparison": _weighed(one.comparison, untested)}) for one in trial.strata]
    return strata


def _untested_share(whole: Comparison) -> float:
    """Of the called who stayed, the share for whom the call worked, whether or not they needed it."""
    called, controls = whole.called, whole.controls
    if not controls.churn.y or called.leavers == called.customers:
        return 0.0
    save_rate = max(1 - called.churn.ratio / controls.churn.ratio, _LEAST_SAVE_RATE)
    return min(save_rate / (1 - called.leavers / called.customers), 1.0)


def _weighed(comparison: Comparison, untested: float) -> Comparison:
    called, again, controls = comparison.called, comparison.called_again, comparison.controls
    churn = _standing_for(called.churn, again.churn, controls.churn, comparison.controls_again.churn, untested)
    loss = _standing_for(called.loss, again.loss, controls.loss, comparison.controls_again.loss, untested)
    return comparison.model_copy(update={"controls": controls.model_copy(update={"churn": churn, "loss": loss})})


def _standing_for(called: Sums, called_again: Sums, controls: Sums, again: Sums, untested: float) -> Sums:
    if not called.e or not controls.e:
        return Sums()
    first, share_again = controls - again, again.e / controls.e
    if 0 < share_again < 1:
        wanted = (1 - untested) * called_again.e / called.e
        wanted = min(max(wanted, 1 - _MOST_WEIGHT * (1 - share_again)), _MOST_WEIGHT * share_again, 1)
        controls = first.times((1 - wanted) / (1 - share_again)) + again.times(wanted / share_again)
    return controls.times(called.e / controls.e)
