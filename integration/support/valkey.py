"""A real Valkey on a loopback port, which a test can stop and start again."""

import os
import signal
import socket
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

import redis

from esfair.demo.conda import install
from esfair.demo.processes import child_process

PASSWORD = "s3cret-of-the-test"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Valkey(ExitStack):
    def __init__(self):
        super().__init__()
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self, *options):
        command = [install("valkey-server") / "bin/valkey-server", "--bind", "127.0.0.1"]
        command += ["--port", str(self.port), "--save", "", "--requirepass", PASSWORD]
        command += ["--dir", self.enter_context(TemporaryDirectory()), *options]
        self._child = self.enter_context(child_process("Valkey", command))
        self.callback(self.client.close)
        self._child.wait_for(self._ping, seconds=30)
        return self

    @contextmanager
    def stalled(self):
        os.kill(self._child.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._child.process.pid, signal.SIGCONT)

    def _ping(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()
