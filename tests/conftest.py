from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Real clips and saved probabilities, which are kept outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample data is not in ../shared/data")
    return folder
