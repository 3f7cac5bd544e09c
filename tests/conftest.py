import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("CALLSHEET_REFERENCE_DATA")
    if not folder:
        pytest.skip("CALLSHEET_REFERENCE_DATA is not set")
    return Path(folder)
