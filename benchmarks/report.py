"""The time and memory of `esfair report` on a generated log."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks.tables import duration, heading, row
from esfair.evidence.record import FORMAT_VERSION, GroupRecord, Record, Replay

RECORDS = 1_000_000
SHARES = {"women": 0.45, "young": 0.2, "young_women": 0.09}
TRAFFIC: dict[str, Callable[[random.Random], int]] = {
    "50,000, a few of them frequent": lambda rng: int(50_000 ** rng.random()),
    "all different": lambda rng: rng.getrandbits(62),
}


def run(scale: float) -> None:
    count = max(round(RECORDS * scale), 1)
    title = f"HTML report on {count:,} generated records, with {len(SHARES)} groups"
    heading(title, "Queries", "Log", "Time", "CPU time", "Peak memory")
    for name, draw_query in TRAFFIC.items():
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "decisions.ndjson")
            write_log(log, count, draw_query)
            row(name, f"{log.stat().st_size / 1e6:,.0f} MB", *_measure(log))


def write_log(path: Path, count: int, draw_query: Callable[[random.Random], int]) -> None:
    rng = random.Random(0)
    records = [_record(rng) for _ in range(min(count, 5000))]
    start, step = datetime(2026, 3, 1, tzinfo=UTC), timedelta(days=30) / count
    with path.open("wb") as file:
        for number in range(count):
            query = draw_query(rng)
            record = records[query % len(records)]
            record.time, record.query = start + number * step, f"{query:016x}"
            file.write(msgspec.json.encode(record) + b"\n")


def _record(rng: random.Random) -> Record:
    total = rng.randrange(200, 5000)
    return Record(
        version=FORMAT_VERSION,
        time=datetime.now(UTC),
        policy="candidates",
        revision="3f9c1a",
        rescorer="fair",
        outcome="reordered",
        enforced=True,
        viewer=rng.randbytes(8).hex(),
        start=0,
        shown=10,
        total=total,
        ndcg=round(1 - rng.random() / 50, 6),
        satisfied_before=rng.random() < 0.6,
        satisfied=True,
        attention=4.543559,
        groups=[_group(rng, name, share, total) for name, share in SHARES.items()],
        replay=Replay(
            size=10,
            window=100,
            scores=" ".join(f"{rng.uniform(2, 9):.6f}" for _ in range(20)),
            members=" ".join(f"{rng.getrandbits(20):020b}" for _ in SHARES),
            complete=False,
            page="0 1 2 3 4 5 6 11 7 8",
            ids=" ".join(rng.randbytes(6).hex() for _ in range(10)),
        ),
    )


def _group(rng: random.Random, name: str, share: float, total: int) -> GroupRecord:
    before = sum(rng.random() < 0.7 * share for _ in range(9))
    after = max(before, int(8 * share))
    return GroupRecord(
        name=name,
        matches=round(total * share),
        unknown_matches=total // 20,
        before=before,
        after=after,
        unknown_before=1,
        unknown_after=1,
        attention_before=round(before * 0.412345, 6),
        attention_after=round(after * 0.423456, 6),
        unknown_attention_before=0.386853,
        unknown_attention_after=0.386853,
    )


def _measure(log: Path) -> tuple[str, str, str]:
    command = [sys.executable, "-c", "from esfair.cli import main; main()", "report", str(log)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return duration(elapsed), duration(usage.ru_utime + usage.ru_stime), f"{peak / 1e6:.0f} MB"
