import csv
import json
import os
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from polarspark import InputError
from polarspark.engine.paths import LocalPath, locate
from polarspark.storage.result_folder import staged
from polarspark.storage.result_tables import write_table


def finish(folder, text):
    (folder / "table").write_bytes(text.encode())
    (folder / "model").make_private()
    (folder / "model" / "model.json").write_bytes(b"{}")
    record = {"versions": {"polarspark": "0"}, "outputs": folder.names(), "files": folder.files()}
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
    assert [kept.read_text() for kept in tmp_path.glob(".out.*/table")] == ["slow"]


@pytest.mark.parametrize("lists_its_files", [True, False])
@pytest.mark.parametrize(
    "name", ["model/notes.txt", "model/deep/er.csv", "model/part-00000 (1).csv"]
)
def test_nor_is_a_file_inside_one_of_the_results_folders(out, name, lists_its_files):
    if not lists_its_files:  # as the first release wrote it
        record = json.loads((out / "run.json").read_text())
        del record["files"]
        (out / "run.json").write_text(json.dumps(record))
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    with pytest.raises(InputError, match="not part of a polarspark result"), stage(out):
        pass
    (out / name).unlink()
    with stage(out) as folder:
        finish(folder, "new")
    assert (out / "table").read_text() == "new"


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def open_folder():
    """Unlike tmp_path, one that other users can enter."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        (Path(name) / "data").mkdir()
        (Path(name) / "data/in.csv").touch()
        yield Path(name)
    os.umask(umask)


@pytest.mark.parametrize(
    ("closed", "before", "after"),
    [
        (None, None, 0o755),
        ("data/in.csv", None, 0o700),
        ("data", None, 0o700),
        (None, 0o700, 0o700),
        (None, 0o775, 0o775),
        ("data/in.csv", 0o755, 0o750),
    ],
)
@pytest.mark.parametrize("given", ["data/in.csv", "data", "data/*.csv"])
def test_a_result_is_no_more_open_than_its_input_or_the_last(
    open_folder, given, closed, before, after
):
    out = open_folder / "out"
    if closed:
        (open_folder / closed).chmod(0o700)
    if before:
        with stage(out) as folder:
            finish(folder, "old")
        out.chmod(before)
    with stage(out, [open_folder / given]) as folder:
        assert not mode(folder.path) & ~after
        finish(folder, "new")
    assert (mode(out), mode(out / "model")) == (after, 0o700)


def refuse(*_):
    raise OSError(38, "Function not implemented")


@pytest.mark.parametrize("name", ["out", "new"])
def test_where_folders_cannot_be_renamed_the_result_is_copied(out, monkeypatch, name):
    monkeypatch.setattr(LocalPath, "rename", refuse)
    with stage(out.parent / name) as folder:
        finish(folder, "new")
    assert (out.parent / name / "table").read_text() == "new"
    assert mode(out.parent / name / "model") == 0o700
    assert not list(out.parent.glob(".*"))


def test_a_result_that_cannot_be_put_in_place_is_kept_also_by_later_runs(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(LocalPath, "rename", refuse)
        patch.setattr("shutil.copyfile", refuse)
        with (
            pytest.raises(InputError, match="not implemented") as said,
            stage(tmp_path / "a") as at,
        ):
            finish(at, "hours of work")
    assert str(said.value).endswith(f"is kept in {at}.")
    monkeypatch.setattr("psutil.pid_exists", lambda _: False)
    with stage(tmp_path / "a", overwrite=False) as folder:
        finish(folder, "later")
    assert (at.path / "table").read_text() == "hours of work"


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_an_empty_table_is_written_with_its_columns(spark, tmp_path, format):
    write_table(spark.range(3).where("id < 0"), LocalPath(tmp_path / "table"), format)
    (part,) = tmp_path.glob(f"table/part-*.{format}")
    table = getattr(pd, f"read_{format}")(part)
    assert (list(table), len(table), (tmp_path / "table/_SUCCESS").exists()) == (["id"], 0, True)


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


@pytest.mark.jvm
@pytest.mark.smoke
def test_the_same_holds_through_hadoops_file_systems(spark, tmp_path):
    link = f"fs.viewfs.mounttable.{tmp_path.name.replace('_', '')}.link./data"
    spark.conf.set(link, tmp_path.as_uri())
    target = locate(spark, f"viewfs://{tmp_path.name.replace('_', '')}/data/out")
    spark.conf.unset(link)

    def run(text):
        with staged(spark, target, ["table:private"], overwrite=True) as folder:
            finish(folder, text)

    run("old")
    assert mode(tmp_path / "out") == 0o700
    (tmp_path / "out").chmod(0o750)
    run("new")
    assert (mode(tmp_path / "out"), (target / "table").read_bytes()) == (0o750, b"new")
    (tmp_path / "out/model/mine.txt").touch()
    with pytest.raises(InputError, match=r"model/mine\.txt"):
        run("newer")
