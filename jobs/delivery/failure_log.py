"""The receipts of the messages that tell ops of a failure, which may be a failure to write receipts."""

from collections.abc import Sequence
from contextlib import suppress

from config.errors import CallsheetError
from config.settings import Settings
from jobs.delivery.errors import DeliveryError
from jobs.delivery.receipts import DeliveryLog
from jobs.delivery.records import Receipt, Receipts
from jobs.store.files import write_atomically
from jobs.store.workspace import Workspace


class FailureLog(DeliveryLog):
    """While `deliveries/` cannot be written, the receipts go to a spare file, so ops still hear once.

    Where nothing can be written, as on a full disk, they hear at every failed run, which is better than never.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, "failure")
        self._spare = Workspace(settings).private / "failure.json"

    def _read(self) -> Receipts:
        """The spare file exists only while it is the newer one."""
        for path in self._spare, self._path:
            with suppress(CallsheetError, OSError):
                return Receipts.read(path)
        return Receipts()

    def _write(self, sent: Sequence[Receipt], unconfirmed: Sequence[Receipt]) -> None:
        with suppress(OSError):
            try:
                super()._write(sent, unconfirmed)
            except DeliveryError:
                write_atomically(self._spare, Receipts(sent=tuple(sent), unconfirmed=tuple(unconfirmed)).as_json())
            else:
                self._spare.unlink(missing_ok=True)
