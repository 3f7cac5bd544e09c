"""What mail and web requests share: a fault that is safe to show, and bounded retries."""

import time
from collections.abc import Callable

from config.errors import CallsheetError

PAUSES = (0.5, 2.0)
"""Seconds before the second and the third try. Longer outages are left to the next run."""


class DeliveryError(CallsheetError):
    """A message did not go out. The text holds no secret."""

    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def with_retries(send: Callable[[], None]) -> None:
    for pause in PAUSES:
        try:
            return send()
        except DeliveryError as fault:
            if not fault.may_pass:
                raise
        time.sleep(pause)
    return send()
