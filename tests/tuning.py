"""Sets the tests' own process up as `callsheet run` sets up its own. It must be imported before polars."""

import os
from unittest.mock import patch

from jobs.workers.tuning import one_thread_a_process, tune_process

# The variables are read once, here. The processes that tests start must make these choices themselves.
with patch.dict(os.environ):
    tune_process()
    one_thread_a_process()
    import numpy  # noqa: F401
    import polars
    import scipy.linalg  # noqa: F401

    polars.select(polars.thread_pool_size())

# Each of those processes would otherwise compile the whole project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
