"""The names of the columns that Callsheet adds to a frame. Two underscores keep them apart from users' columns."""

LINE = "__line"
"""A row's place in its file (Int64): the line of a text file, the row of a sheet, or else its position from 1."""
ID = "__id"
"""The customer's id as typed (String), or the row's number where there is none."""
KEY = "__key"
"""The id's stable hash (UInt64). Joins across weeks use it."""
LEFT = "__left"
"""The outcome (Boolean). Null is unknown."""
WEIGHT = "__weight"
"""How many customers a training row stands for (Float64). Training frames only."""

DECISIONS = (
    "call",
    "control",
    "below_threshold",
    "over_capacity",
    "cooldown",
    "do_not_call",
    "left",
    "on_notice",
    "same_account",
)
RISK = "__risk"
EXPECTED_BILL = "__expected_bill"
LOSS = "__loss"
GAIN = "__gain"
DECISION = "__decision"
CONTROL = "__control"
"""Whether the customer is in the control group, selected or not."""
SEEN = "__seen"
"""Whether the model learned from this very row."""
ROW = "__row"
"""A hash of the customer's id and inputs, by which a training row is known again."""
FOLD = "__fold"
"""The cross-validation fold that held the row out, or -1."""
DATE = "date"
STARTED = "__started"
"""The day on which the customer began (Date), where the snapshot says."""
NOTICE = "__notice"
"""Whether the snapshot shows that the customer has cancelled, and is still served (Boolean)."""

ACCOUNT = "__account"
"""The hash of the account's id (UInt64). A customer with none is an account by themselves, and this is their KEY."""
ACCOUNT_ID = "__account_id"
"""The account's id as typed (String)."""
TEAM = "__team"
"""The team's name, or null for a customer of no known team."""
OFFER = "__offer"
"""The offer's name. The single offer of [costs] is named ""."""
SAVE_RATE = "__save_rate"
"""This customer's, under that offer. It may be negative."""
COST = "__cost"
"""What the call costs, whatever comes of it."""
INCENTIVE = "__incentive"
"""What is paid if the offer is taken."""
EXPLORED = "__explored"
"""Whether the account was selected, or given its offer, in order to learn and not because that was best."""
PROBABILITY = "__probability"
"""The chance that an account with these inputs is selected for this offer."""
FORGONE = "__forgone"
"""The expected gain that exploring gives up."""
CALL_BACK = "__call_back"
"""Whether the customer is listed because they asked to be rung again. Such a call has no control."""
