"""Build the wheel for runtimes that bring their own pyspark, such as Databricks.

Usage: python scripts/managed_wheel.py FOLDER. The code and the other dependencies are those of the
plain wheel. Its version ends in +managed, so that the two files cannot be mistaken.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

import polarspark

ROOT = Path(__file__).parents[1]
EXTRAS = ("label", "mlflow")  # the others would bring pyspark


def without_pyspark(project: dict[str, Any]) -> dict[str, Any]:
    needed, extras = project["dependencies"], project["optional-dependencies"]
    return project | {
        "version": f"{polarspark.__version__}+managed",
        "dynamic": [],
        "dependencies": [each for each in needed if not re.match(r"pyspark\b", each)],
        "optional-dependencies": {name: extras[name] for name in EXTRAS},
    }


def build(output: Path) -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    settings["project"] = without_pyspark(settings["project"])
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "polarspark", Path(folder, "polarspark"))
        shutil.copy(ROOT / "README.md", folder)
        Path(folder, "pyproject.toml").write_text(tomli_w.dumps(settings), "utf-8")
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--wheel-dir", str(output), folder], check=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
