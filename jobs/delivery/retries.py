"""A few quick retries, which every delivery shares."""

from collections.abc import Callable

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from jobs.delivery.errors import DeliveryError

ATTEMPTS = 3
"""Longer outages are left to the next run."""
FIRST_PAUSE_SECONDS = 0.5


def with_retries[Result](send: Callable[[], Result]) -> Result:
    """Retries transient faults with exponential backoff."""
    return Retrying(
        retry=retry_if_exception(lambda fault: isinstance(fault, DeliveryError) and fault.is_transient),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(FIRST_PAUSE_SECONDS, exp_base=4),
        reraise=True,
    )(send)
