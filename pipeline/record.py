"""The base of everything that is stored as JSON."""

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Estimate(Record):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Alert(Record):
    kind: str
    message: str
    """What changed, since when, how sure we are and what to do. Never a customer's row."""
    subject: str = ""
    """Tells conditions of one kind apart, such as the column that drifted."""
