import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that docs/models.md describes."""
    folder = Path(os.environ.get("COHORTSCRIBE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The public data sets are not here; set COHORTSCRIBE_PUBLIC_DATA to their folder.")
    return folder
