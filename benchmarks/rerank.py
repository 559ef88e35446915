"""`esfair rerank` on generated tables, from the process's start to its last line of output."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb

from benchmarks.tables import duration, heading, row

ROWS = 1_000_000
PEOPLE = f"""
    SELECT lpad(n::VARCHAR, 7, '0') AS id, 'query ' || hash(n, 1) % 1000 AS query,
        ['f', 'm', 'm', NULL][(1 + hash(n, 2) % 4)::INT] AS gender,
        18 + hash(n, 3) % 50 AS age, hash(n, 4) % 10000000 / 10000 AS score
    FROM range({ROWS}) AS people(n)
"""
POLICY = """
policies:
  people:
    groups:
      women: {field: gender, values: [f]}
      young: {field: age, lt: 25}
      young_women: {all: [women, young]}
    rescorer: {type: fair, shares: {women: 0.4}}
"""
CASES = (
    ("people.csv",),
    ("people.csv", "--by", "query"),
    ("people.csv.gz",),
    ("people.parquet",),
    ("people.ndjson",),
)


def run(scale: float) -> None:
    rounds = max(int(3 * scale), 1)
    heading(
        f"esfair rerank, {ROWS:,} generated rows of 5 columns", "Input", "Time", "CPU", "Memory"
    )
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        Path(folder, "policy.yml").write_text(POLICY)
        duckdb.execute("SET enable_progress_bar = false")
        for name in {case[0] for case in CASES}:
            duckdb.execute(f"COPY ({PEOPLE}) TO ?", [str(Path(folder, name))])
        for case in CASES:
            runs = [_measure(folder, case) for _ in range(rounds)]
            wall, cpu, memory = map(median, zip(*runs, strict=True))
            row(f"`{' '.join(case)}`", duration(wall), duration(cpu), f"{memory:,.0f} MB")


def _measure(folder: str, case: tuple[str, ...]) -> tuple[float, float, float]:
    options = ["--config", "policy.yml", "--score", "score", "--output", "out.csv"]
    command = [sys.executable, "-m", "esfair", "rerank", *case, *options]
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(messages)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
