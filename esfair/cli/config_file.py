"""The `--config` file, for every command that takes one."""

import os
from pathlib import Path

import typer

from esfair.policy.config import Config
from esfair.policy.loader import ConfigError, parse_config
from esfair.policy.syntax import MAX_SIZE
from esfair.training.files import read_file


def read_config(path: Path) -> Config:
    """Raises ConfigError."""
    try:
        return parse_config(read_file(path, MAX_SIZE), path, os.environ, read_file)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the policy file: {error.strerror}") from None


def load_config(path: Path) -> Config:
    """Read and validate the policy file, or say what is wrong and exit with status 2."""
    try:
        return read_config(path)
    except ConfigError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
