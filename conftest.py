"""Fixtures for every test folder."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def require():
    """Skip a test that lacks something, except in CI, where a skip would hide it."""

    def require(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return found

    return require


@pytest.fixture(scope="session")
def shared_data(require):
    """The folder of public data sets, which are not ours to redistribute."""
    default = Path(__file__).parent.parent / "shared" / "data"
    folder = Path(os.environ.get("ESFAIR_TEST_DATA", default))
    require(folder.is_dir(), "the public data sets are absent: set ESFAIR_TEST_DATA")
    return folder
