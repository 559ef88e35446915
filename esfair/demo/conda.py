"""Install programs from conda-forge, once per user."""

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from esfair.demo.processes import child_process
from esfair.extras import MissingExtraError

COMPLETE = ".complete"


def cache_folder() -> Path:
    if os.geteuid() == 0:
        # Root runs servers as `nobody`, who cannot enter root's home. Unlike /tmp, this
        # is a place where no other user can have planted anything.
        return Path("/var/cache/esfair")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "esfair"


def install(*specs: str, progress: Callable[[str], None] = lambda _: None) -> Path:
    """Return the prefix that holds these packages, such as "valkey-server" or "openjdk=21"."""
    identity = " ".join([platform.machine(), *sorted(specs)])
    prefix = cache_folder() / hashlib.sha256(identity.encode()).hexdigest()[:12]
    if (prefix / COMPLETE).exists():
        return prefix
    wanted = " and ".join(specs)
    if find_spec("rattler") is None:
        raise MissingExtraError(f"Installing {wanted}", "demo")
    progress(f"Installing {wanted} from conda-forge into {prefix} (first run only)")
    # In a child, because rattler's native threads go on writing after an interrupt.
    command = [sys.executable, "-m", __name__, str(prefix), *specs]
    with child_process("The installer", command) as installer:
        if status := installer.process.wait():
            raise installer.failure(f"could not get {wanted} from conda-forge (status {status})")
    return prefix


def _install_once(prefix: Path, specs: list[str]) -> None:
    os.umask(0o022)  # whoever runs the programs must be able to read them
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / COMPLETE).exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
        asyncio.run(_download(prefix, specs))
        (prefix / COMPLETE).touch()


async def _download(prefix: Path, specs: list[str]) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=prefix.parent / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=prefix.parent / "packages", show_progress=False
    )


if __name__ == "__main__":
    sys.tracebacklimit = 0  # the user sees this log, and needs only the cause
    _install_once(Path(sys.argv[1]), sys.argv[2:])
    # Rattler's threads may still call into Python, which aborts if it is shutting down.
    os._exit(0)
