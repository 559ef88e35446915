import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from esfair.demo.errors import DemoError
from esfair.demo.processes import child_process

PATIENCE_SECONDS = 30

PARENT = """
import sys, time
from esfair.demo.processes import child_process
with child_process("The child", sys.argv[1:]):
    time.sleep(600)
"""


class Family:
    """A child and a grandchild that hold a pipe open. Its end of file means that both are gone."""

    def __init__(self, fifo):
        os.mkfifo(fifo)
        self.fifo = fifo
        self.command = ["sh", "-c", 'exec >"$0"; sleep 600 & echo; wait', str(fifo)]

    def wait_until_started(self):
        self.pipe = self.fifo.open("rb", buffering=0)
        assert self.pipe.read(1) == b"\n"

    def is_gone(self):
        with self.pipe:
            readable, _, _ = select.select([self.pipe], [], [], PATIENCE_SECONDS)
            return bool(readable) and self.pipe.read(1) == b""


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path / "fifo")


@pytest.mark.parametrize("error", [None, RuntimeError, KeyboardInterrupt])
def test_leaving_the_block_ends_every_descendant(family, error):
    with suppress(RuntimeError, KeyboardInterrupt), child_process("x", family.command) as child:
        family.wait_until_started()
        if error:
            raise error
    assert family.is_gone()
    assert not child.log.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_parent_leaves_nothing_running(family, number, tmp_path):
    command = [sys.executable, "-c", PARENT, *family.command]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as parent:
        family.wait_until_started()
        parent.send_signal(number)
    assert family.is_gone()


def test_a_failed_start_shows_the_end_of_the_log():
    script = r"seq 100; echo no room >&2; printf '\tat Frame\n'; exit 3"
    with (
        child_process("The server", ["sh", "-c", script]) as child,
        pytest.raises(DemoError, match="The server ended with status 3") as caught,
    ):
        child.wait_for(lambda: None, seconds=PATIENCE_SECONDS)
    assert str(caught.value).endswith("99\n100\nno room")
    assert "\n1\n" not in str(caught.value)


def test_a_start_that_hangs_is_given_up():
    with (
        child_process("The server", ["sleep", "600"]) as child,
        pytest.raises(DemoError, match="not ready after 0 seconds"),
    ):
        child.wait_for(lambda: None, seconds=0)
