"""One Spark session for all tests. POLARSPARK_TEST_SPARK picks its kind; see docs/developing.md."""

import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from polarspark.tasks.session import start_local

    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.ansi.enabled": os.environ.get("POLARSPARK_TEST_ANSI", "true"),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = start_local("tests", settings)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the shared data sets are not here")
    return SHARED_DATA
