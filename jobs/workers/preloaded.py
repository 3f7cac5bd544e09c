"""Imported once by the server that workers are forked from, so that each starts ready."""

from jobs.workers.tuning import exit_at_once, one_thread_a_process, tune_process

tune_process()
one_thread_a_process()
exit_at_once()

import jobs.cli  # noqa: E402, F401
import pipeline.engine.snapshot_pass  # noqa: E402, F401
