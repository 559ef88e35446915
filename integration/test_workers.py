"""Several processes on one address."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
import yaml

from integration.support.people import by_merit, exposure_policy
from integration.support.web import ids


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-people")
    return start_proxy({"people": exposure_policy(["t-people"])}, workers=3)


def test_every_worker_serves_and_all_give_a_viewer_one_order(proxy):
    viewer = {"X-Esfair-Viewer": "viewer"}
    pages = {
        tuple(ids(proxy.search("t-people", {"query": by_merit()}, headers=viewer)))
        for _ in range(60)
    }
    counts = {sum(proxy.ok("GET", "/_esfair/health")["searches"].values()) for _ in range(60)}
    assert len(pages) == 1
    assert 0 < min(counts) <= max(counts) < 60


def test_a_killed_worker_is_replaced(proxy):
    [victim, *_] = psutil.Process(proxy.process.pid).children()
    os.kill(victim.pid, signal.SIGKILL)
    victim.wait(10)
    assert {proxy.send("GET", "/").status for _ in range(30)} == {200}
    assert len(psutil.Process(proxy.process.pid).children()) == 3


def test_a_second_proxy_cannot_share_the_address(proxy, tmp_path):
    config = {"upstream": proxy.url, "listen": proxy.url.removeprefix("http://"), "workers": 2}
    (tmp_path / "p.yml").write_text(yaml.safe_dump(config | {"policies": {}}))
    command = [sys.executable, "-m", "esfair", "serve", "--config", tmp_path / "p.yml"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stderr.split(" on ")[0]) == (1, "Cannot listen")
