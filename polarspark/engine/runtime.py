"""What the package asks of Spark, in one form for classic Spark 3.5 and 4, Connect and Sail."""

from polarspark.engine.arrow_frames import (
    arrow_schema,
    collect,
    distribute,
    sorted_within_partitions,
    spark_type,
)
from polarspark.engine.mllib import checkpoints, releasing_mllib
from polarspark.engine.platforms import (
    context,
    estimated_bytes,
    hadoop,
    literal,
    parallelism,
    python_tasks,
    setting,
    tasks_see_local_files,
)
from polarspark.engine.sharing import Shared, share
from polarspark.engine.workspaces import (
    is_temporary,
    materialize,
    memo,
    scratch_dir,
    temporary,
    workspace,
)

__all__ = [
    "Shared",
    "arrow_schema",
    "checkpoints",
    "collect",
    "context",
    "distribute",
    "estimated_bytes",
    "hadoop",
    "is_temporary",
    "literal",
    "materialize",
    "memo",
    "parallelism",
    "python_tasks",
    "releasing_mllib",
    "scratch_dir",
    "setting",
    "share",
    "sorted_within_partitions",
    "spark_type",
    "tasks_see_local_files",
    "temporary",
    "workspace",
]
