"""A real, throwaway OpenSearch on this machine, without Docker."""

import os
import pwd
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from esfair.demo.conda import install
from esfair.demo.processes import Child, child_process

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


@contextmanager
def local_opensearch(
    version: str = "3.5.0",
    *,
    heap: str = "512m",
    settings: Mapping[str, str] = {},
    progress: Callable[[str], None] = lambda _: None,
) -> Iterator[str]:
    """Yield the URL of an empty single-node cluster. `settings` are those of opensearch.yml."""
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
        options = [
            f"-E{key}={value}" for key, value in {**NODE_SETTINGS, **paths, **settings}.items()
        ]
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap}",
            "OPENSEARCH_PATH_CONF": str(scratch / "config"),
            "OPENSEARCH_TMPDIR": str(scratch / "tmp"),
        }
        progress(f"Starting OpenSearch {version}")
        command = [str(home / "bin" / "opensearch"), *options]
        with child_process("OpenSearch", command, env=env, cwd=scratch, user=user) as server:
            yield server.wait_for(lambda: _url_once_ready(server, scratch), seconds=START_SECONDS)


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


def _url_once_ready(server: Child, scratch: Path) -> str | None:
    ports = scratch / "logs" / "http.ports"
    # The port opens a moment before the cluster state is recovered and indices can be made.
    if ports.exists() and "indices into cluster_state" in server.output():
        return f"http://{ports.read_text().split()[0]}"
    return None
