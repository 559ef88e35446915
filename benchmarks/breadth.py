"""Every rescorer through the proxy, and every command, at a usual size and at ten times that."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any

import duckdb

from benchmarks import corpus
from benchmarks.contenders import Contender, take_turns
from benchmarks.rerank import PEOPLE
from benchmarks.rescorers import SIZES
from benchmarks.tables import duration, heading, row, times
from esfair.demo.client import Client
from esfair.demo.loading import load_index
from esfair.demo.opensearch import local_opensearch
from esfair.demo.proxy import local_proxy

GROUPS = {"women": {"field": "gender", "values": ["f"]}, "young": {"field": "age", "lt": 28}}
FAIR = {"type": "fair", "shares": {"women": 0.45}}
MODEL = {
    "format": "esfair-deltr",
    "version": 1,
    "group": {"name": "women", "weight": 0.3},
    "features": [
        {"field": f, "weight": w, "missing": 0} for f, w in (("_score", 1), ("age", 0.01))
    ],
}
EXPOSURE = {"type": "exposure", "constraint": "disparate_treatment", "groups": ["women"]}
POLICIES: dict[str, dict[str, Any]] = {
    "`fair`": {"rescorer": FAIR},
    "`fair`, `matching`": {"rescorer": {"type": "fair", "shares": {"women": "matching"}}},
    "`fair`, two groups": {"rescorer": {"type": "fair", "shares": {"women": 0.35, "young": 0.2}}},
    "`fair`, every measure": {"rescorer": FAIR, "diagnostics": "full", "measures": "all"},
    "`exposure`": {"rescorer": EXPOSURE},
    "`bounds`, `impact_ratio`": {
        "rescorer": {"type": "bounds", "impact_ratio": 0.8, "groups": ["women"]}
    },
    "`amortized`": {"rescorer": {"type": "amortized"}},
    "`deltr`": {"rescorer": {"type": "deltr", "model": "model.json"}},
    "`mmr` on text": {"rescorer": {"type": "mmr", "field": "headline"}},
}
_SEARCH = "--config policy-{n}.yml --search-field summary"
_QUERIES = "--config policy-1.yml --search-field summary"
_TABLE = "people-{n}.csv --score score"
COMMANDS = {
    "`--help`": "--help",
    "`schema`": "schema",
    "`init`": "init profiles --upstream {cluster}",
    "`check`, window 100": "check --config policy-{n}.yml",
    "`audit`, 200 queries": f"audit queries-{{n}}.txt {_QUERIES} --output out.html",
    "`tune`, 50 queries at 4 values": f"tune few-{{n}}.txt {_QUERIES} "
    "--setting shares.women --values 0.3:0.6:0.1",
    "`label`, a search with window 100": f"label {_SEARCH} --query {{word}}",
    "`explain`, the same": f"explain 3 4 --places {_SEARCH} --query {{word}}",
    "`label`, 20,000 rows": f"label {_TABLE} --attribute gender",
    "`explain`, 20,000 rows": "explain 3 4 people-{n}.csv --places --weight score=1 --weight age=2",
    "`rerank`, 20,000 rows": f"rerank {_TABLE} --config policy-{{n}}.yml",
    "`train`, 20,000 rows": "train people-{n}.csv --label score --query query --feature age "
    "--field gender --protected f --output model-{n}.json",
}


def run(scale: float) -> None:
    with local_opensearch(heap="1g") as cluster, tempfile.TemporaryDirectory() as folder:
        load_index(cluster, "profiles", corpus.profiles(30_000), mappings=corpus.MAPPINGS, shards=2)
        _through_the_proxy(cluster, Path(folder), scale)
        _commands(cluster, Path(folder))


def _through_the_proxy(cluster: str, folder: Path, scale: float) -> None:
    policies = {}
    for number, settings in enumerate(POLICIES.values()):
        for k, window in SIZES:
            name = f"case-{number}-{k}"
            Client(cluster).send("PUT", f"/profiles/_alias/{name}")
            policies[name] = {"groups": GROUPS, "k": k, "window": window, **settings}
    config = {"upstream": cluster, "listen": 0, "policies": policies}
    (folder / "model.json").write_text(json.dumps(MODEL))
    (folder / "plain.yml").write_text(json.dumps(config))
    observed = {"admin": 0, "decision_log": {"path": "decisions.ndjson"}}
    (folder / "observed.yml").write_text(json.dumps(config | observed))

    searches, page = corpus.searches(seed=3), {"size": 10}
    columns = [f"k = {k}, window {window:,}" for k, window in SIZES]
    heading("A first page through the proxy, mean, against a plain search", "Policy", *columns)
    with local_proxy(folder / "plain.yml") as proxy, local_proxy(folder / "observed.yml") as logged:
        cases = [(title, proxy.url, number) for number, title in enumerate(POLICIES)]
        cases.append(("`fair`, with metrics and the decision log", logged.url, 0))
        warming = [Contender(proxy.url, f"case-{number}-20", page) for number in (0, 1, 4)]
        take_turns(warming, searches, int(1500 * scale))  # the JVM compiles
        for title, url, number in cases:
            cells = []
            for (k, _), rounds in zip(SIZES, (200, 50), strict=True):
                pair = [Contender(at, f"case-{number}-{k}", page) for at in (cluster, url)]
                take_turns(pair, searches, max(int(rounds * scale), 2))
                plain, fair = (mean(contender.seconds) for contender in pair)
                cells.append(f"{duration(fair)}, {times(fair / plain)}")
            row(title, *cells)


def _commands(cluster: str, folder: Path) -> None:
    texts = [body["query"]["match"]["summary"] for body in islice(corpus.searches(seed=4), 2000)]
    for n in (1, 10):
        policy = {"groups": GROUPS, "window": 100 * n, "rescorer": FAIR}
        config = {"upstream": cluster, "policies": {"profiles": policy}}
        (folder / f"policy-{n}.yml").write_text(json.dumps(config))
        (folder / f"queries-{n}.txt").write_text("\n".join(texts[: 200 * n]))
        (folder / f"few-{n}.txt").write_text("\n".join(texts[: 50 * n]))
        duckdb.execute(
            f"COPY ({PEOPLE} LIMIT {20_000 * n}) TO ?", [str(folder / f"people-{n}.csv")]
        )
    heading("Commands, from start to exit", "Command and usual size", "Usual", "Ten times that")
    for title, arguments in COMMANDS.items():
        sizes = (1, 10) if "{n}" in arguments else (1,)
        lines = [arguments.format(n=n, cluster=cluster, word=texts[0].split()[0]) for n in sizes]
        cells = [duration(_seconds(line, folder)) for line in lines]
        row(title, *cells, *[""] * (2 - len(cells)))


def _seconds(arguments: str, folder: Path) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "esfair", *arguments.split()]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"esfair {arguments}\n{result.stdout[-500:]}{result.stderr}")
    return time.perf_counter() - began
