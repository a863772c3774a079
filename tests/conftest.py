import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED_DATA = Path(os.environ.get("REGIONSEEK_DATA", REPOSITORY.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED_DATA / "wang").is_dir():
        pytest.skip("the public photo sets are absent; point REGIONSEEK_DATA at them")
    return SHARED_DATA
