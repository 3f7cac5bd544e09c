"""Sentences about the checks on the model, and about retraining."""

_LEVEL = (
    " customers are leaving than the model expects: {value:.2f} times as many from {start} to {end} (95% interval "
    "{low:.2f} to {high:.2f}), our calls allowed for. "
)
_MARGIN = "AUC {value:+.3f} (95% interval {low:+.3f} to {high:+.3f}) on customers new to both."
_WON = "It learned from the outcomes of the customers in {origin}, and beat the present one: "

SENTENCES = {
    "model.weak": "The model trained on {trained_on} is no better than chance: AUC {value:.2f} (95% interval "
    "{low:.2f} to {high:.2f}). Do not rely on the list. Add rows or more telling columns to the history, then run "
    "`callsheet train`.",
    "model.replaced": "An edit to the settings needed a new model, which was trained on the history. It replaces "
    "{model}, which had learned from newer outcomes, so it may rank worse. To go back, undo the edit and run "
    "`callsheet models --use {model}`. To keep the edit, put recent outcomes in the history and run `callsheet train`.",
    "auc.drop": "The model tells leavers from stayers less well: AUC {value:.3f} (95% interval {low:.3f} to "
    "{high:.3f}) against {baseline:.3f} at training, first seen in the customers scored on {since}. Neither chance "
    "nor our calls explain it.",
    "auc.biased": "This figure is biased: with no control group, calls that work look like a model that fails. It "
    "raises no alert. Set calling.control_share above 0.",
    "auc.no_ids": "Without columns.id nobody can be followed from week to week, so the AUC is checked only when a "
    "snapshot carries new outcomes.",
    "auc.too_few": "No week so far had {fewest} uncalled leavers, the fewest to judge by.",
    "auc.no_outcomes": "Outcomes are needed: set data.cancellations, or fill in the label on past snapshot files once "
    "the horizon has passed.",
    "auc.feed_behind": "The cancellations feed has not yet told who of the customers scored had left by {due}.",
    "auc.horizon": "Who stayed is known only {days} days after scoring.",
    "early.no_feed": "It needs data.cancellations.",
    "early.too_few": "It starts once about {fewest} uncalled customers have left.",
    "early.partial": "Many of the feed's leavers were not in the last snapshot before their date, as with a notice "
    "period.",
    "early.too_few_left": "Too few are left to judge by.",
    "early.fall_not_judged": "A fall in their number is not judged.",
    "early.ranking": "Since about {since}, different customers are leaving than the model expects. The cancellations "
    "from {start} to {end} point to an AUC of {value:.2f} (95% interval {low:.2f} to {high:.2f}) against "
    "{baseline:.2f} at training, our calls allowed for. Look for a new offer by a rival, a price change or an outage.",
    "early.more_leave": "Since about {since}, more"
    + _LEVEL
    + "The list is probably too short. Look for a cause that touches everybody.",
    "early.fewer_leave": "Since about {since}, fewer"
    + _LEVEL
    + "The forecast gain is probably too high. Check that the cancellations feed is complete, and that the history "
    "held leavers in their true proportion. If all is well, retrain on a newer history.",
    "retraining.by_hand": "To retrain by hand, put recent outcomes in the history and run `callsheet train`.",
    "retraining.off": "Automatic retraining is off.",
    "retraining.broken": "No challenger is trained until {column} is mended.",
    "retraining.resting": "The present model stands; no challenger is tried before {until}.",
    "retraining.no_control": "Retraining by itself needs customer ids and a control group.",
    "retraining.waiting": "A challenger will be trained once enough outcomes from after the change are in.",
    "retraining.due": "A challenger will be trained once enough outcomes from after the change are in, from about "
    "{due}.",
    "retraining.failed": "Training a challenger failed with {error}. The present model stays.",
    "retraining.lost": "A challenger trained on {tried_on} was not clearly better: " + _MARGIN,
    "retraining.promoted": "The retrained model {model} takes over next week.",
    "retraining.ranks_better": _WON + _MARGIN,
    "retraining.fits_better": _WON
    + "its risks are nearer the truth, with a log loss {loss_cut:.1%} lower, and "
    + _MARGIN,
    "retraining.recalibrated": "The cancellations show {level:.2f} times as many leavers as the model expected, so "
    "its history did not show the real level. From next week, model {model} gives the same ranking at that level.",
    "retraining.roll_back": "`callsheet models --use {model}` rolls back.",
}
