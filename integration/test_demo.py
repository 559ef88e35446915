"""`esfair demo` as a user runs it."""

import gzip
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from esfair.demo.client import Client
from esfair.demo.errors import DemoError
from esfair.demo.index import MARK
from esfair.demo.loading import load_index

DEMO = [sys.executable, "-m", "esfair", "demo"]
ENVIRONMENT = {**os.environ, "COLUMNS": "80"}


@pytest.fixture
def upstream(cluster_url):
    return Client.from_url(cluster_url)


@pytest.fixture
def index(upstream):
    name = f"demo-{uuid.uuid4().hex[:8]}"
    yield name
    for made in upstream.send("GET", f"/{name}*"):
        upstream.send("DELETE", f"/{made}")


@pytest.fixture
def once(cluster_url, index):
    def once(*options):
        command = [*DEMO, "--once", "--upstream", cluster_url, "--index", index, *options]
        return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)

    return once


@contextmanager
def staying_up(*options):
    """Yield the demo, in a process group of its own as under a shell, and what it printed."""
    with subprocess.Popen(
        [*DEMO, *options], stdout=subprocess.PIPE, text=True, env=ENVIRONMENT, process_group=0
    ) as demo:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = demo.stdout.readline()
                assert line, f"the demo ended early:\n{printed}"
                printed += line
            yield demo, printed
        finally:
            demo.kill()


def held_before_and_after(printed):
    counts = re.search(r"it held (\d+) and now holds (\d+)", " ".join(printed.split()))
    return int(counts[1]), int(counts[2])


def marked_in_each_column(printed):
    [heading] = [line for line in printed.splitlines() if line.startswith(" #")]
    rows = [line for line in printed.splitlines() if re.match(r"[ \d]\d  ", line)]
    marks = [heading.index(title) - 2 for title in ("Plain", "FA*IR")]
    return tuple(sum(row[mark] == "*" for row in rows) for mark in marks)


def test_generated_candidates_are_shown_before_and_after(once, upstream, index):
    run = once()
    assert run.returncode == 0, run.stderr
    before, after = held_before_and_after(run.stdout)
    assert before < after
    assert marked_in_each_column(run.stdout) == (before, after)
    assert max(map(len, run.stdout.splitlines())) <= 80
    assert upstream.send("GET", f"/{index}*") == {}


def test_pantheon_singers(once, shared_data):
    path = shared_data / "pantheon.ndjson.gz"
    people = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    singers = [person for person in people if person["occupation"].lower() == "singer"]
    best = sorted(singers, key=lambda singer: -singer["hpi"])[:20]
    data = ["--data", str(path), "--score", "hpi"]
    run = once(*data, "--field", "gender", "--protected", "female", "--query", "singer")
    assert run.returncode == 0, run.stderr
    assert "target of 51%" in " ".join(run.stdout.split())
    before, after = held_before_and_after(run.stdout)
    assert sum(singer["gender"] == "female" for singer in best) == before < after


def test_a_spreadsheets_export_without_a_query(once, tmp_path):
    rows = [f"{n:03};{'M' if n < 30 else ['f', 'F'][n % 2]};{100 - n},5" for n in range(60)]
    path = tmp_path / "export.csv"
    path.write_text("\n".join(["Applicants", "", "No.;Sex;Points", *rows]), encoding="utf-8-sig")
    run = once("--data", str(path), "--field", "sex", "--protected", "f", "--score", "points")
    assert run.returncode == 0, run.stderr
    assert "* 030 (31)" in run.stdout
    assert marked_in_each_column(run.stdout) == held_before_and_after(run.stdout)


@pytest.mark.parametrize(
    ("made", "alias", "mappings"),
    [
        ("{}", None, {}),
        ("{}-exposure", None, {}),
        ("{}-theirs", "{}", {}),
        ("{}-theirs", "{}-exposure", {}),
        ("{}", "{}-their-alias", {"_meta": MARK}),
    ],
)
def test_other_peoples_names_are_left_alone(once, upstream, index, made, alias, mappings):
    load_index(upstream, made.format(index), [{"kept": True}], mappings=mappings)
    if alias:
        upstream.send("PUT", f"/{made.format(index)}/_alias/{alias.format(index)}")
    before = upstream.send("GET", f"/{index}*")
    run = once()
    assert run.returncode == 1
    assert "did not make" in run.stderr
    assert upstream.send("GET", f"/{index}*") == before


def test_an_earlier_demos_index_is_replaced(once, upstream, index):
    load_index(upstream, index, [{"stale": True}], mappings={"_meta": MARK})
    assert once().returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--index", "a,b"], "--index takes one name"),
        (["--share", "40"], "write 0.4"),
        (["--field", "gender"], "needs all of --data"),
    ],
)
def test_a_mistake_is_reported_before_anything_starts(once, options, message):
    run = once(*options)
    assert run.returncode == 2
    [line] = run.stderr.splitlines()
    assert message in line


def test_a_refused_document_is_reported(upstream, index):
    mappings = {"properties": {"age": {"type": "integer"}}}
    with pytest.raises(DemoError, match=r"refused 1 of a batch of 2.*document 2.*age"):
        load_index(upstream, index, [{"age": 1}, {"age": "old"}], mappings=mappings)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_curl_line_works_until_a_signal(cluster_url, upstream, index, tmp_path, number):
    path = tmp_path / "people.csv"
    path.write_text("job,sex\n" + "chef's $aide,m\nchef's $aide,f\n" * 10)
    data = ["--data", str(path), "--field", "sex", "--protected", "f", "--query", "chef's $aide"]
    with staying_up("--upstream", cluster_url, "--index", index, *data) as (demo, printed):
        curl = shlex.split(re.search(r"^curl .*", printed, re.MULTILINE)[0])
        [url] = [word for word in curl if word.startswith("http://")]
        answer = Client(url, upstream.authorization).send("POST", "", json.loads(curl[-1]))
        assert (answer["fairness"]["policy"], len(answer["hits"]["hits"])) == ("demo", 20)
        demo.send_signal(number)
        assert demo.wait() == 0
    assert upstream.send("GET", f"/{index}*") == {}


@pytest.mark.skipif(
    bool(os.environ.get("ESFAIR_TEST_CLUSTER")), reason="this run installs no cluster of its own"
)
def test_ctrl_c_twice_stops_the_demos_own_cluster():
    with staying_up() as (demo, printed):
        policy = Path(re.search(r"^Policy: (.*)", printed, re.MULTILINE)[1])
        assert "diagnostics: full" in policy.read_text()
        os.killpg(demo.pid, signal.SIGINT)
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait() == 0
    assert not policy.exists()
    proxy, upstream = map(urlsplit, re.findall(r"http://[\d.:]+", printed))
    for server in (proxy, upstream):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((server.hostname, server.port))
