"""Runs the benchmarks, and rewrites their tables and the chart in docs/performance.md.

python benchmarks/run.py [NAME ...]      every benchmark, or only those named

`rewriting` leaves TPC-DS out unless TPCDS_QUERIES names a folder of its queries: see tpcds.py.
"""

import compileall
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from estate import ODD_SHAPES

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
# A section of the page is the output of the script of its name, or else of this command.
COMMANDS = {
    "checks": ["checks.py", "1k", "100k", "1m", "--chart", PAGE.with_name("checks.svg")],
    "odd_shapes": ["checks.py", *ODD_SHAPES],
    "durability": ["durability.py", "--tmpfs"],
    "postgres": ["durability.py", "--postgres"],
}
_SECTION = re.compile(r"(?s)<!-- (\w+) -->\n.*?<!-- end -->")


def output_of(name):
    if name == "machine":
        system = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} shared cores"
        return f"Measured with CPython {platform.python_version()}, on {system}."
    script, *arguments = COMMANDS.get(name, [f"{name}.py"])
    print(f"running {script}", file=sys.stderr)
    return subprocess.check_output([sys.executable, HERE / script, *arguments], text=True)


def main():
    compileall.compile_dir(HERE.parent / "policycore", quiet=1)  # as installing a wheel does
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or pytest would rewrite our modules each time
    for name in sys.argv[1:] or _SECTION.findall(PAGE.read_text(encoding="utf-8")):
        table = f"<!-- {name} -->\n{output_of(name).strip()}\n<!-- end -->"
        page = PAGE.read_text(encoding="utf-8")
        page = _SECTION.sub(lambda old, n=name, new=table: new if old[1] == n else old[0], page)
        PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
