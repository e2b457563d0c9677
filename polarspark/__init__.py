"""Find what divides people in their ratings and posts, and recommend across that divide.

The public names load on first use, so that importing this package does not import pyspark.
"""

import ast
from importlib.resources import files

import lazy_loader

__version__ = "0.2.0"


def _names_by_module() -> dict[str, list[str]]:
    """From the stub. `lazy_loader.attach_stub` cannot read one inside spark-submit's zip."""
    names: dict[str, list[str]] = {}
    for line in ast.parse((files(__name__) / "__init__.pyi").read_bytes()).body:
        if isinstance(line, ast.ImportFrom) and line.module:
            names.setdefault(line.module, []).extend(each.name for each in line.names)
    return names


__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["ml", "mlflow"], submod_attrs=_names_by_module()
)
