import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and expected values, which a fresh clone does not have."""
    if "FSL_DUCK_SHARED" not in os.environ:
        pytest.skip("set FSL_DUCK_SHARED to run the checks on public data")
    return Path(os.environ["FSL_DUCK_SHARED"])
