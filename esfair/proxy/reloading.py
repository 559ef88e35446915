"""Notice that the policy file has changed, and load it if it is sound."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from esfair.cluster.node import client_tls
from esfair.evidence.log.opening import prepare_log
from esfair.extras import MissingExtraError
from esfair.policy.config import Config
from esfair.policy.mistakes import ConfigError
from esfair.proxy.sockets import server_tls
from esfair.state.opening import check_store
from esfair.state.terms import UnusableStoreError

_FIXED_AT_START = ("listen", "admin", "workers", "state", "decision_log")

logger = logging.getLogger(__name__)


class PolicyFile:
    def __init__(self, path: Path, read: Callable[[Path], Config]) -> None:
        """Raises ConfigError or MissingExtraError."""
        self._path = path
        self._read = read
        self._seen = self._tried = self._stamp()
        self.config = _prepared(read(path))
        if self.config.decision_log:
            prepare_log(self.config.decision_log)

    def has_changed(self) -> bool:
        """True once a change has stood from one call to the next, so is not half written."""
        earlier, self._seen = self._seen, self._stamp()
        return earlier == self._seen != self._tried

    def reload(self) -> bool:
        self._seen = self._tried = self._stamp()
        try:
            config = self._read(self._path)
            fixed = {key: getattr(self.config, key, None) for key in _FIXED_AT_START}
            changed = {
                key: value for key, value in fixed.items() if getattr(config, key, None) != value
            }
            self.config = _prepared(config.model_copy(update=changed))
        except (ConfigError, MissingExtraError) as error:
            mistakes = str(error).splitlines()
            logger.error(
                "The policy file is refused; the old one stays", extra={"mistakes": mistakes}
            )
            return False
        if changed:
            logger.warning("Some changes need a restart", extra={"keys": list(changed)})
        logger.info("The policy file is loaded", extra={"revisions": revisions(self.config)})
        return True

    def _stamp(self) -> tuple[int, int, int] | None:
        """Through links, so that Kubernetes swapping a ConfigMap's folder shows as a new file."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def revisions(config: Config) -> dict[str, str]:
    return {name: policy.revision for name, policy in config.policies.items()}


def prepare_rescorers(config: Config) -> None:
    for policy in config.policies.values():
        policy.rescorer.prepare(policy.k)


def _prepared(config: Config) -> Config:
    loaders: dict[str, Callable[[], object]] = {
        "upstream": partial(client_tls, config.upstream),
        "listen": partial(server_tls, config.listen),
        "admin": partial(server_tls, config.admin),
    }
    for key, load in loaders.items():
        try:
            load()
        except OSError as error:
            raise ConfigError(f"{key}: cannot load its certificate files: {error}") from error
    try:
        asyncio.run(check_store(config))
    except UnusableStoreError as error:
        raise ConfigError(str(error)) from None
    prepare_rescorers(config)
    return config
