"""`callsheet check`: tries everything that a run relies on, and reports every fault. It changes and sends nothing."""

import tempfile
from pathlib import Path

from config.errors import CallsheetError
from config.settings import Settings
from jobs.commands.check_trials import Trials
from jobs.logs import log


def check(settings: Settings) -> None:
    faults: list[CallsheetError] = []
    # Outside the workspace, which must be left as it is.
    with tempfile.TemporaryDirectory(prefix="callsheet-") as scratch:
        trials = Trials(settings, Path(scratch))
        for name, trial in trials:
            try:
                log.info("ok     %s: %s", name, trial())
            except (CallsheetError, OSError) as fault:
                log.error("FAULT  %s: %s", name, fault)
                faults.append(fault if isinstance(fault, CallsheetError) else CallsheetError())
    if faults:
        worst = max(faults, key=lambda fault: fault.exit_status)
        raise type(worst)(f"{len(faults)} of these must be mended. Nothing was changed or sent.")
    verdict = "The set-up is sound, but a run now would stop at its data" if trials.would_stop else "All is well"
    log.info("%s. Nothing was changed or sent.", verdict)
