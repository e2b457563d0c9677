"""The doctor job: find the usual set-up faults, and say how to mend each."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module, metadata
from typing import Any

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from polarspark.engine import embedded, runtime
from polarspark.engine.local_spark import check_java, users_settings
from polarspark.engine.sessions import Demands, has_java, job_session, starts_own_engine
from polarspark.errors import InputError
from polarspark.options.doctor import DoctorJob

# Module: its package, and the oldest version that works.
ON_EXECUTORS = {
    "numpy": ("numpy", "1.23"),
    "pandas": ("pandas", "1.5"),
    "pyarrow": ("pyarrow", "14"),
    "scipy": ("scipy", "1.10"),
    "sklearn": ("scikit-learn", "1.3"),
    "babel": ("babel", "2.12"),
    "charset_normalizer": ("charset-normalizer", "3.3"),
    "lazy_loader": ("lazy-loader", "0.3"),
    "pydantic": ("pydantic", "2.7"),
    "psutil": ("psutil", "5.9"),
    "pyreadstat": ("pyreadstat", "1.3"),
    "python_calamine": ("python-calamine", "0.12"),
    "regex": ("regex", "2023.6"),
    "threadpoolctl": ("threadpoolctl", "3.1"),
    "vaderSentiment": ("vaderSentiment", "3.3"),
}
ON_DRIVER = ON_EXECUTORS | {
    "pyspark": ("pyspark", "3.5"),
    "cyclopts": ("cyclopts", "5.11"),
    "jinja2": ("jinja2", "3.1"),
    "matplotlib": ("matplotlib", "3.7"),
    "networkx": ("networkx", "3.1"),
    "plotly": ("plotly", "5.15"),
    "rich": ("rich", "13.6"),
    "tomli_w": ("tomli-w", "1.0"),
}


def run(options: DoctorJob) -> None:
    on_driver = _probe()(list(ON_DRIVER))
    is_sound = _report(lambda: _check_packages(ON_DRIVER, on_driver, "the driver"))
    # With a package amiss, the engines would fail too, and point away from the cause.
    results = [_check_engine(each) for each in _engines(options.engine)] if is_sound else [False]
    if not all(results):
        raise InputError("The set-up has faults. Mend those marked FAULT, and run doctor again.")


def _engines(asked: str) -> list[str]:
    if asked != "auto" or not starts_own_engine() or "spark.master" in users_settings():
        return [asked]
    if missing := embedded.why_missing():
        print(f"note   {missing} Small jobs would take a fraction of the time.")
        return ["spark"]
    if not has_java():
        print("note   There is no Java that suits Spark, so every job runs on the embedded engine.")
        return ["embedded"]
    return ["embedded", "spark"]


def _check_engine(engine: str) -> bool:
    if engine != "embedded" and starts_own_engine() and not _report(lambda: f"Java {check_java()}"):
        return False
    with job_session("doctor", Demands(engine, is_light=True)) as spark:
        checks = [_check_spark, _check_executors, _check_arrow]
        return all(_report(partial(check, spark)) for check in checks)


def _report(check: Callable[[], str]) -> bool:
    try:
        print(f"ok     {check()}")
    except InputError as fault:
        print(f"FAULT  {fault}")
        return False
    return True


def _probe() -> Callable[[list[str]], dict[str, str]]:
    """A closure, so that it travels by value to executors that may lack this package."""
    packages = {module: package for module, (package, _) in ON_DRIVER.items()}

    def versions(modules: list[str]) -> dict[str, str]:
        found = {"python": "{}.{}".format(*sys.version_info)}
        for name in modules:
            try:
                version = getattr(import_module(name), "__version__", None)
                found[name] = str(version or metadata.version(packages.get(name, name)))
            except Exception as error:  # a package built for another NumPy raises anything
                found[name] = f"!{type(error).__name__}: {error}"
        for name in {"pandas", "pyarrow"}.intersection(modules):
            try:  # each pyspark has minimums of its own, which pip does not always enforce
                getattr(
                    import_module("pyspark.sql.pandas.utils"), f"require_minimum_{name}_version"
                )()
            except Exception as error:
                if minimum := re.search(r">= (\d+\.\d+)", str(error)):
                    found[f"oldest {name}"] = minimum[1]
        return found

    return versions


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _check_packages(needed: dict[str, tuple[str, str]], found: dict[str, str], where: str) -> str:
    def faults() -> Iterator[tuple[str, str]]:
        for module, (package, ours) in needed.items():
            version = found[module]
            oldest = max(ours, found.get(f"oldest {module}", ours), key=_numbers)
            wanted = f"'{package}>={oldest}{',<3' * (package == 'pandas')}'"
            if version.startswith("!"):
                yield f"{package} does not import ({version[1:]})", wanted
            elif _numbers(version) < _numbers(oldest):
                yield f"{package} {version} is too old", wanted
            elif package == "pandas" and _numbers(version) >= (3,):
                yield f"pandas {version} is newer than pyspark supports", wanted

    if wrong := dict(faults()):
        raise InputError(
            f"On {where}, {'; '.join(wrong)}. There, run: pip install {' '.join(wrong.values())}"
        )
    return f"Python {found['python']} and the packages on {where}"


def _check_spark(spark: SparkSession) -> str:
    sc, version = runtime.context(spark), spark.version
    if _numbers(version) < (3, 5):
        raise InputError(f"Spark {version} is too old. Use 3.5 or later.")
    if sc and _numbers(version) != _numbers(pyspark.__version__):
        raise InputError(
            f"pyspark is {pyspark.__version__} but Spark is {version}. "
            f"Unset SPARK_HOME, or run: pip install pyspark=={version}"
        )
    if embedded.is_running():
        return f"The embedded engine, Sail {metadata.version('pysail')}"
    return f"Spark {version} on {sc.master if sc else 'Spark Connect'}"


def _check_executors(spark: SparkSession) -> str:
    # The one row-at-a-time UDF here: it must run where Arrow itself is what is missing.
    versions, modules = _probe(), [*ON_EXECUTORS, "polarspark"]
    ask = F.udf(lambda _: versions(modules), "map<string,string>", useArrow=False)
    tasks = 2 * runtime.parallelism(spark)
    try:
        answers = [row[0] for row in spark.range(0, tasks, 1, tasks).select(ask("id")).collect()]
    except Exception as error:
        raise InputError(
            f"The executors cannot run Python tasks ({_cause(error)}). Point PYSPARK_PYTHON at a "
            f"Python {sys.version_info.major}.{sys.version_info.minor} that exists on every node."
        ) from None
    own = versions(["polarspark"])["polarspark"]
    for found in answers:
        summary = _check_packages(ON_EXECUTORS, found, "the executors")
        if found["polarspark"] != own:
            theirs = (
                "no polarspark"
                if "!" in found["polarspark"]
                else f"polarspark {found['polarspark']}"
            )
            raise InputError(
                f"The executors have {theirs}, and the driver {own}. "
                "Install it on every node, or ship it with --py-files (make zip)."
            )
    return summary


def _check_arrow(spark: SparkSession) -> str:
    def same(batches: Any) -> Any:
        return batches

    try:
        spark.range(2).mapInArrow(same, "id long").collect()
    except Exception as error:
        is_java = re.search(r"sun\.misc\.Unsafe|DirectByteBuffer", str(error))
        cure = (
            "Use Java 17: Spark 3.5's Arrow fails on 21 and later."
            if is_java
            else "Install the pandas and pyarrow that this pyspark asks for on every node."
        )
        raise InputError(
            f"Arrow batches do not pass between Spark and Python ({_cause(error)}). {cure}"
        ) from None
    return "Arrow batches pass between Spark and Python"


def _cause(error: Exception) -> str:
    text = str(error)
    telling = re.search(
        r"PYTHON_VERSION_MISMATCH.*|Cannot run program.*|\w+(Error|Exception): .*", text
    )
    return (telling[0] if telling else text.strip().splitlines()[0])[:200]
