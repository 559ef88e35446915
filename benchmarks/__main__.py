"""Run the benchmark's parts, and print each as a Markdown table."""

import argparse
import importlib
import os
import platform

USUAL = (
    "latency",
    "overhead",
    "solvers",
    "rescorers",
    "measures",
    "breadth",
    "training",
    "report",
    "rerank",
)
PARTS = (*USUAL, "soak")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; the soak only if named"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rounds")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for part in arguments.parts or USUAL:
        importlib.import_module(f"benchmarks.{part}").run(arguments.scale)


if __name__ == "__main__":
    main()
