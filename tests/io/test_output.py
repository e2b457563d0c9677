import csv
import json
import os

import pytest

from polarspark import InputError
from polarspark.engine.paths import LocalPath
from polarspark.storage.result_folder import staged, write_table


def finish(folder, text):
    (folder / "table").write_bytes(text.encode())
    record = {"versions": {"polarspark": "0"}, "outputs": ["table"]}
    (folder / "run.json").write_bytes(json.dumps(record).encode())


def stage(path, inputs=(), overwrite=True):
    return staged(None, LocalPath(path), list(map(str, inputs)), overwrite=overwrite)


@pytest.fixture
def out(tmp_path):
    with stage(tmp_path / "out") as folder:
        finish(folder, "old")
    return tmp_path / "out"


def test_a_result_is_replaced_only_when_asked_and_only_when_complete(out):
    with pytest.raises(InputError, match="Add overwrite="), stage(out, overwrite=False):
        pass
    with pytest.raises(ZeroDivisionError), stage(out) as folder:
        finish(folder, "half")
        raise ZeroDivisionError
    assert (out / "table").read_text() == "old"
    with stage(out) as folder:
        finish(folder, "new")
    assert (out / "table").read_text() == "new"
    assert list(out.parent.iterdir()) == [out]


def test_other_peoples_files_are_never_replaced(out):
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"), stage(out):
        pass
    (out / "notes.txt").unlink()
    (out / "run.json").write_text('{"another": "tool"}')
    with pytest.raises(InputError, match="not part of a polarspark result"), stage(out):
        pass


@pytest.mark.parametrize("given", ["out/table", "out", "o*/tab*", "link", "out/../out/table"])
def test_a_folder_that_holds_the_input_is_refused(out, given):
    (out.parent / "link").symlink_to(out / "table")
    with pytest.raises(InputError, match="holds the input"), stage(out, [out.parent / given]):
        pass


def test_two_runs_do_not_mix(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InputError, match="already exists"), stage(out, overwrite=False) as slow:
        with stage(out, overwrite=False) as quick:
            finish(quick, "quick")
        finish(slow, "slow")
    assert (out / "table").read_text() == "quick"


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_the_next_run_recovers_from_a_kill_at_any_step(out, renames):
    if not (child := os.fork()):
        rename, done = LocalPath.rename, []

        def rename_and_die(self, name):
            done.append(len(done) < renames and rename(self, name))
            if len(done) >= renames:
                os._exit(9)

        LocalPath.rename = rename_and_die
        with stage(out) as folder:
            finish(folder, "new")
    os.waitpid(child, 0)
    with pytest.raises(InputError, match="Add overwrite="), stage(out, overwrite=False):
        pass
    assert (out / "table").read_text() == ("new" if renames == 2 else "old")
    assert list(out.parent.iterdir()) == [out]


def test_csv_cells_stay_text(spark, tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-5", " 007 ", 'a,"b"\nc']
    frame = spark.createDataFrame([(each, [1.0]) for each in ids], ["id", "histogram"]).coalesce(1)
    write_table(frame, LocalPath(tmp_path / "table"), "csv")
    with next(tmp_path.glob("table/*.csv")).open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[each, "[1.0]"] for each in ["'=1+1", "'@SUM(A1)", *ids[2:]]]
