import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from esfair.demo import conda
from esfair.extras import MissingExtraError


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


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(conda, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"demo extra.* pip install 'py-rattler>="):
        conda.install("tool")
