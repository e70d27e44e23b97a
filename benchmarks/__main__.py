"""python -m benchmarks DATA [SECTION ...] runs the benchmarks, and rewrites their tables in the docs."""

import argparse
import importlib
import os
import re
import tempfile
from pathlib import Path

# Some machines pin OpenBLAS to an older processor, which would slow the peers most.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)

SECTIONS = [
    "training",
    "memory",
    "reading",
    "serving",
    "isolation",
    "large",
    "models",
    "tasks",
    "trust",
    "pretrained",
    "doubt",
    "tables",
    "library",
    "search",
    "search_large",
    "recommender",
    "recommender_large",
    "sessions",
    "scaling",
    "task_scaling",
    "interfaces",
]
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def main():
    from benchmarks.harness import Bench, hardware

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data that docs/benchmarks.md describes")
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    options = parser.parse_args()
    for section in options.sections or SECTIONS:
        module = importlib.import_module(f"benchmarks.{section}")
        headings = getattr(module, "HEADINGS", ("", "nearword", "Peer", ""))
        lines = [f"| {' | '.join(headings)} |", "|---|---|---|---|"]
        with tempfile.TemporaryDirectory() as scratch:
            for row in module.run(Bench(options.data.resolve(), Path(scratch))):
                lines.append(f"| {' | '.join([*row, '', ''][:4])} |")
                print(lines[-1], flush=True)
        table = "\n".join([*lines, "", f"Measured on {hardware()}."])
        between = re.compile(rf"(?<=<!-- {section} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        PAGE.write_text(between.sub(table.replace("\\", r"\\") + "\n", PAGE.read_text(), count=1))


if __name__ == "__main__":
    main()
