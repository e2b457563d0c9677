"""Input past a stated limit is refused, in a process with little memory and processor time."""

import os
import resource
import subprocess
import sys

import pytest

CASES = {
    "a line of more than 64 MiB": """
from polarspark.io.formats import decoding
list(decoding.decode(iter(lambda: b"x" * 2**22, None), "utf-8"))
""",
    "A JSON document may take": """
import itertools, pyarrow
from polarspark.io.formats import json_records, pieces
lines = itertools.repeat(pyarrow.array(["[{" + " " * 2**22]))
list(json_records.records_in(pieces.Piece(lines)))
""",
    "2 to 1,001 levels": """
polarspark.Scale(0, 10**9, 10**9)
""",
    "ease_items= cannot be": """
polarspark.fit(None, "ease", ease_items=10**6)
""",
    "lists of up to 200": """
from polarspark import cli
cli.parse("recommend", "--input a --output b --explain --top-k 99999".split())
""",
    "over the limit of 2,000 MiB": """
from polarspark.storage.model_files import load_model
open("model.json", "w").write("{}")
open("arrays.npz", "wb").truncate(2**36)
load_model(None, ".", "recommender")
""",
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize("message", CASES)
def test_a_refusal_comes_before_the_work(message, tmp_path):
    command = [sys.executable, "-c", "import polarspark" + CASES[message]]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    said = subprocess.run(
        command, preexec_fn=cap, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert said.stderr.splitlines()[-1].startswith("polarspark.errors.InputError")
    assert message in said.stderr.splitlines()[-1]
