"""The libraries that esfair replaces, each in an environment old enough to run it."""

import subprocess
import tempfile
from pathlib import Path

from esfair.demo.conda import install

_OLD_STACK = ("pandas==1.0.5", "numpy==1.19.5", "scipy==1.5.4")


def peer_seconds(package: str, setup: str, statement: str) -> float:
    """Install the package and time one run of the statement."""
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        subprocess.run([install("python=3.8") / "bin" / "python", "-m", "venv", folder], check=True)
        python = Path(folder, "bin", "python")
        pip = [str(python), "-m", "pip", "install", "--quiet", "--no-deps", package]
        subprocess.run(pip, check=True, capture_output=True)
        subprocess.run([*pip[:-2], *_OLD_STACK], check=True, capture_output=True)
        return fresh_seconds(python, setup, statement)


def fresh_seconds(python: Path | str, setup: str, statement: str) -> float:
    """Time one run in a new process, where nothing is cached."""
    script = f"import timeit; print(timeit.timeit({statement!r}, {setup!r}, number=1))"
    output = subprocess.run([python, "-c", script], check=True, capture_output=True).stdout
    return float(output.split()[-1])
