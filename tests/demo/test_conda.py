import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from esfair.demo import conda
from esfair.demo.errors import DemoError
from esfair.extras import MissingExtraError

FAULTY_RATTLER = """
import atexit, os
from unittest.mock import AsyncMock, Mock

Gateway, VirtualPackage, solve = Mock(), Mock(), AsyncMock()

async def install(records, prefix, **options):
    prefix.mkdir()
    {fault}
"""


@pytest.fixture(autouse=True)
def _keep_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def downloads(monkeypatch):
    """Stand in for conda-forge, and record each download."""
    made = []

    async def download(prefix, specs):
        made.append(specs)
        await asyncio.sleep(0.05)  # room for a second installer to run into the first
        prefix.mkdir()

    monkeypatch.setattr(conda, "_download", download)
    return made


@pytest.fixture
def break_rattler(tmp_path, monkeypatch):
    """Make the installer's own process run a statement at the end of its download."""
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return lambda fault: (tmp_path / "rattler.py").write_text(FAULTY_RATTLER.format(fault=fault))


def test_concurrent_installs_download_once(tmp_path, downloads):
    with ThreadPoolExecutor() as pool:
        list(pool.map(conda._install_once, [tmp_path / "prefix"] * 4, [["tool"]] * 4))
    assert downloads == [["tool"]]


def test_an_interrupted_install_is_started_afresh(tmp_path, downloads):
    prefix = tmp_path / "prefix"
    prefix.mkdir()
    (prefix / "half-written").touch()
    conda._install_once(prefix, ["tool"])
    assert [path.name for path in prefix.iterdir()] == [conda.COMPLETE]


def test_a_finished_install_survives_a_crash_at_shutdown(break_rattler):
    break_rattler("atexit.register(os.abort)")
    assert (conda.install("tool") / conda.COMPLETE).exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raise OSError('no space left')", "no space left"), ("os.kill(os.getpid(), 9)", "status -9")],
)
def test_a_failed_install_names_its_cause(break_rattler, fault, cause):
    break_rattler(fault)
    with pytest.raises(DemoError, match=cause):
        conda.install("tool")


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(conda, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"demo extra.* pip install 'py-rattler>="):
        conda.install("tool")
