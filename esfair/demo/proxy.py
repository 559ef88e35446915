"""`esfair serve` as a child process."""

import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from esfair.demo.processes import child_process

START_SECONDS = 60
ADMIN_LINE = re.compile(r"esfair admin on (\S+)\n")
READY_LINE = re.compile(r"esfair listening on (\S+)\n")


@dataclass(frozen=True)
class RunningProxy:
    url: str
    pid: int
    log: Path
    config: Path
    admin_url: str | None


@contextmanager
def local_proxy(
    config: Mapping[str, object] | Path, *, module: str = "esfair"
) -> Iterator[RunningProxy]:
    """Yield a proxy that is ready for requests.

    A file is served as it is. A mapping's text is literal, and without `listen` it gets a free
    loopback port. `module` is the program to run.
    """
    with ExitStack() as stack:
        if not isinstance(config, Path):
            text = yaml.safe_dump(
                {"listen": "127.0.0.1:0", **config}, sort_keys=False, allow_unicode=True
            )
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="esfair-"))
            config = Path(folder, "policy.yml")
            config.write_text(text.replace("${", "$${"), encoding="utf-8")
        command = [sys.executable, "-m", module, "serve", "--config", str(config)]
        proxy = stack.enter_context(child_process("The proxy", command))
        ready = proxy.wait_for(lambda: READY_LINE.search(proxy.output()), seconds=START_SECONDS)
        admin = ADMIN_LINE.search(proxy.output())
        yield RunningProxy(ready[1], proxy.process.pid, proxy.log, config, admin and admin[1])
