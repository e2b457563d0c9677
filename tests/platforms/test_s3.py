"""Jobs on the embedded engine against moto, a server on loopback that speaks S3's protocol."""

import subprocess
import sys

import pytest
from pyarrow import fs

from tests.platforms.results import assert_same_tables
from tests.platforms.servers import (
    LOOPBACK,
    free_port,
    is_listening,
    running,
    wait_until,
    without_java,
)

pytestmark = pytest.mark.platform


@pytest.fixture
def s3(monkeypatch):
    port = free_port()
    variables = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": LOOPBACK,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with running(sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", port):
        wait_until(lambda: is_listening(port))
        address = variables["AWS_ENDPOINT_URL"]
        system = fs.S3FileSystem(endpoint_override=address, allow_bucket_creation=True)
        system.create_dir("bucket")
        yield system


def recommend(*flags):
    command = [sys.executable, "-m", "polarspark", "recommend", *map(str, flags)]
    return subprocess.run(command, env=without_java(), capture_output=True, text=True)


def test_input_result_and_model_on_s3(s3, tiny_inputs, tmp_path):
    ratings, remote = tiny_inputs / "ratings.csv", "s3://bucket/in/ratings.csv"
    fs.copy_files(str(ratings), "bucket/in/ratings.csv", destination_filesystem=s3)
    for flags in (
        ["--input", ratings, "--output", tmp_path / "local"],
        ["--input", remote, "--output", "s3://bucket/out", "--output-format", "csv"],
        ["--input", "s3://bucket/in", "--output", "s3://bucket/out", "--overwrite"],
        ["--input", remote, "--output", tmp_path / "loaded", "--load", "s3://bucket/out"],
    ):
        done = recommend(*flags)
        assert done.returncode == 0, done.stderr
    assert {each.base_name for each in s3.get_file_info(fs.FileSelector("bucket"))} == {"in", "out"}
    (tmp_path / "copy").mkdir()
    fs.copy_files("bucket/out", str(tmp_path / "copy"), source_filesystem=s3)
    assert_same_tables(tmp_path / "copy", tmp_path / "local")

    done = recommend("--input", "s3://bucket/absent.csv", "--output", "s3://bucket/none")
    assert (done.returncode, "does not exist" in done.stderr) == (2, True)
