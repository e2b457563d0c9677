"""A JVM class archive, made at the end of the first local job. It takes a third off later ones."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs
import pyspark

_MAX_WAIT_SECONDS = 60
_KEPT = 2  # archives, of some 200 MB each


@dataclass(frozen=True)
class ClassCache:
    archive: Path

    @classmethod
    def for_java(cls, version: str) -> "ClassCache | None":
        """POLARSPARK_CACHE_DIR moves the cache; set to nothing, it turns the cache off."""
        folder = os.environ.get("POLARSPARK_CACHE_DIR", platformdirs.user_cache_dir("polarspark"))
        home = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            key = f"{version} {home} {(home / 'jars').stat().st_mtime}"
        except OSError:
            return None
        name = f"classes-{hashlib.sha256(key.encode()).hexdigest()[:16]}.jsa"
        return cls(Path(folder, name)) if folder and os.access(folder, os.W_OK) else None

    @cached_property
    def _existed(self) -> bool:
        return self.archive.exists()

    @property
    def _unfinished(self) -> Path:
        return self.archive.with_suffix(f".{os.getpid()}")

    def java_option(self) -> str:
        use = f"SharedArchiveFile={self.archive.as_posix()}"
        write = f"ArchiveClassesAtExit={self._unfinished.as_posix()}"
        # The JVM would print a warning on our standard output for each class that it leaves out.
        return f'"-XX:{use if self._existed else write}" -Xlog:disable'

    def finish(self, jvm: subprocess.Popen[bytes], *, succeeded: bool) -> None:
        """Let the JVM exit by itself, which is when it writes the archive."""
        if self._existed:
            return
        with suppress(OSError, subprocess.TimeoutExpired):
            if succeeded and jvm.stdin:
                print(f"Caching Spark's classes in {self.archive.parent}, once.", file=sys.stderr)
                jvm.stdin.close()
                if jvm.wait(_MAX_WAIT_SECONDS) == 0:
                    self._unfinished.replace(self.archive)
                    kept = sorted(self.archive.parent.glob("classes-*"), key=os.path.getmtime)
                    for old in kept[:-_KEPT]:
                        old.unlink()
        jvm.kill()
        self._unfinished.unlink(missing_ok=True)
