"""A real, throwaway OpenSearch on this machine, without Docker."""

import os
import pwd
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from esfair.demo.conda import install
from esfair.demo.processes import child_process

DEFAULT_VERSION = "3.5.0"
START_SECONDS = 180

NODE_SETTINGS = {
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    # The node picks its ports and writes them down, so nobody can take them in between.
    "http.port": "0",
    "transport.port": "0",
    "node.portsfile": "true",
    # A laptop's nearly full disk would otherwise make every index read-only.
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}


class LocalNode(ExitStack):
    """A node that can be killed, and launched again on its data and its address."""

    def __init__(
        self,
        scratch: Path,
        command: list[str],
        env: Mapping[str, str],
        settings: Mapping[str, str],
        user: pwd.struct_passwd | None,
    ) -> None:
        super().__init__()
        self._scratch = scratch
        self._command = command
        self._env = env
        self._settings = dict(settings)
        self._user = user
        self._ports = scratch / "logs" / "http.ports"

    def launch(self) -> None:
        self._ports.unlink(missing_ok=True)
        options = [f"-E{key}={value}" for key, value in self._settings.items()]
        command = [*self._command, *options]
        self._server = self.enter_context(
            child_process("OpenSearch", command, env=self._env, cwd=self._scratch, user=self._user)
        )

    def wait_for_url(self) -> str:
        address = self._server.wait_for(self._address_once_ready, seconds=START_SECONDS)
        self._settings["http.port"] = address.rpartition(":")[2]
        return f"http://{address}"

    def kill(self) -> None:
        self._server.process.kill()
        self.close()

    def _address_once_ready(self) -> str | None:
        # The port opens a moment before the cluster state is recovered and indices can be made.
        # Only a manager logs that, so whoever forms a cluster waits on its health instead.
        is_clustered = "discovery.seed_hosts" in self._settings
        is_recovered = is_clustered or "indices into cluster_state" in self._server.output()
        return self._ports.read_text().split()[0] if is_recovered and self._ports.exists() else None


@contextmanager
def local_opensearch(
    version: str = DEFAULT_VERSION,
    *,
    heap: str = "512m",
    settings: Mapping[str, str] = {},
    progress: Callable[[str], None] = lambda _: None,
) -> Iterator[str]:
    """Yield the URL of an empty single-node cluster. `settings` are those of opensearch.yml."""
    with launched_node(version, f"-Xms{heap} -Xmx{heap}", settings, progress) as node:
        yield node.wait_for_url()


@contextmanager
def launched_node(
    version: str,
    java_options: str,
    settings: Mapping[str, str],
    progress: Callable[[str], None] = lambda _: None,
) -> Iterator[LocalNode]:
    """Yield a node that is still starting, so that several can start at once."""
    prefix = install(f"opensearch={version}", "openjdk=21", progress=progress)
    home = prefix / "libexec" / "opensearch"
    # The package leaves out this empty folder, and the server insists on it.
    (home / "plugins").mkdir(exist_ok=True)
    (home / "plugins").chmod(0o755)
    # OpenSearch refuses to run as root, and root's TMPDIR may be closed to other users.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="esfair-", dir="/tmp" if user else None) as folder:
        scratch = Path(folder)
        _prepare(scratch, home, user)
        paths = {"path.data": f"{scratch}/data", "path.logs": f"{scratch}/logs"}
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": java_options,
            "OPENSEARCH_PATH_CONF": str(scratch / "config"),
            "OPENSEARCH_TMPDIR": str(scratch / "tmp"),
        }
        progress(f"Starting OpenSearch {version}")
        command = [str(home / "bin" / "opensearch")]
        with LocalNode(scratch, command, env, {**NODE_SETTINGS, **paths, **settings}, user) as node:
            node.launch()
            yield node


def _prepare(scratch: Path, home: Path, user: pwd.struct_passwd | None) -> None:
    shutil.copytree(home / "config", scratch / "config")
    for name in ("data", "logs", "tmp"):
        (scratch / name).mkdir()
    # These paths are relative to the installation, which all runs share.
    jvm_options = scratch / "config" / "jvm.options"
    jvm_options.write_text(jvm_options.read_text().replace("logs/", f"{scratch}/logs/"))
    if user:
        for path in [*scratch.rglob("*"), scratch]:
            os.chown(path, user.pw_uid, user.pw_gid)
