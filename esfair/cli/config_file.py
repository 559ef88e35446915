"""The `--config` file and the choice of a policy, for every command that takes them."""

import os
from collections.abc import Mapping
from pathlib import Path

from esfair.cli.output import refusing, stop
from esfair.files import read_file
from esfair.policy.config import Config
from esfair.policy.loader import ConfigError, parse_config, parse_policies
from esfair.policy.policy import Policy
from esfair.policy.syntax import MAX_SIZE

# The proxy may wait for as long as its client does, but a command has to end.
_READ_TIMEOUT_SECONDS = 60.0


def read_config(path: Path) -> Config:
    """The settings as written. Raises ConfigError."""
    return parse_config(_content(path), path, os.environ, read_file)


def load_config(path: Path) -> Config:
    """For a command that asks the cluster."""
    with refusing(ConfigError):
        return with_read_timeout(read_config(path))


def with_read_timeout(config: Config) -> Config:
    timeout = config.upstream.read_timeout or _READ_TIMEOUT_SECONDS
    upstream = config.upstream.model_copy(update={"read_timeout": timeout})
    return config.model_copy(update={"upstream": upstream})


def refuse_bad_certificates(config: Config) -> None:
    """Before the cluster is asked, when the fault would look like its own."""
    from esfair.cluster.node import client_tls

    try:
        client_tls(config.upstream)
    except OSError as error:
        stop(f"Cannot load the certificate files for the cluster: {error.strerror}.")


def load_policy(path: Path, name: str | None) -> Policy:
    """For a command that asks no cluster, and so needs no other section of the file."""
    with refusing(ConfigError):
        return choose_policy(parse_policies(_content(path), path, os.environ, read_file), name)


def choose_policy(policies: Mapping[str, Policy], name: str | None) -> Policy:
    if not policies:
        stop("The policy file has no policy.")
    if name is None and len(policies) == 1:
        [name] = policies
    if name is None or name not in policies:
        stop(f"Choose one of the file's policies with --policy: {', '.join(policies)}.")
    return policies[name]


def _content(path: Path) -> bytes:
    try:
        return read_file(path, MAX_SIZE)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the policy file: {error.strerror}") from None
