"""One Spark session for all tests. The environment picks its kind; see docs/developing.md."""

import os
from pathlib import Path

import pytest

from tests.platforms.servers import connect_server

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
KIND = os.environ.get("POLARSPARK_TEST_SPARK", "classic")


def pytest_itemcollected(item):
    if "spark" in item.fixturenames:
        item.add_marker("spark")


def pytest_runtest_setup(item):
    if KIND != "classic" and item.get_closest_marker("jvm"):
        pytest.skip("it needs classic Spark")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from polarspark.engine.embedded import embedded_session
    from polarspark.engine.local_spark import start_local

    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.ansi.enabled": os.environ.get("POLARSPARK_TEST_ANSI", "true"),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    if KIND == "classic":
        session = start_local("tests", settings, is_light=True)
        yield session
        session.stop()
        return
    if KIND == "embedded":
        with embedded_session() as session:
            yield session
        return
    with connect_server(settings) as session, pytest.MonkeyPatch.context() as patch:
        if KIND == "serverless":
            for name in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
                patch.setattr(type(session.range(1)), name, _refused)
        yield session


def _refused(*_, **__):
    raise RuntimeError("[NOT_SUPPORTED_WITH_SERVERLESS]")


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the shared data sets are not here")
    return SHARED_DATA


@pytest.fixture(scope="session")
def tiny_inputs(tmp_path_factory):
    """A folder with a small input for every job."""
    from benchmarks.workloads import SIZES, write_inputs

    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder, SIZES["tiny"], seed=7)
    return folder
