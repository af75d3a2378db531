"""Run the named benchmarks (`bzsl`, or one part: `bzsl.estimator`), or all, in a scratch folder."""

import contextlib
import sys
import tempfile
from importlib import import_module
from pathlib import Path

MODULES = (
    *("bzsl", "cnn", "vsc", "baselines", "sweeps", "search"),
    *("identify", "taxa", "interfaces", "scale", "gpu"),
)

sys.path[0] = str(Path(__file__).parents[1])  # the checkout, wherever a benchmark then works

for name in sys.argv[1:] or MODULES:
    module_name, _, wanted = name.partition(".")
    if module_name not in MODULES:
        sys.exit(f"There is no benchmark {module_name}. Choose from: {', '.join(MODULES)}.")
    parts = {part.__name__: part for part in import_module(f"benchmarks.{module_name}").PARTS}
    if wanted and wanted not in parts:
        sys.exit(f"{module_name} has no part {wanted}. Choose from: {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in [wanted] if wanted else parts:
            print(f"\n## {module_name}.{part}: {parts[part].__doc__}\n", flush=True)
            parts[part]()
