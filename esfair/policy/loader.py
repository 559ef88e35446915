"""The two ways to a `Config`: from the text of a policy file, or from a dict."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import ValidationError

from esfair.policy.config import Config
from esfair.policy.document import Document
from esfair.policy.explain import explain
from esfair.policy.mistakes import ConfigError, Mistake
from esfair.policy.policy import Policy
from esfair.policy.syntax import UnreadableYamlError, compose

__all__ = ["ConfigError", "build_config", "parse_config"]


def parse_config(
    text: str | bytes,
    source: Path,
    environ: Mapping[str, str],
    read_file: Callable[[Path, int], bytes] | None = None,
) -> Config:
    """Validate a policy file, or raise `ConfigError` with all its mistakes.

    `source` is not opened: it names the file in messages, and relative paths start beside it.
    `read_file` opens the models that it names, given a path and the most bytes of use.
    """
    try:
        document = Document(compose(text), environ)
    except UnreadableYamlError as error:
        raise ConfigError.listing([Mistake((), str(error), error.line)], source) from None
    mistakes = list(document.mistakes)
    context = {"folder": source.parent, "read_file": read_file}
    try:
        config = Config.model_validate(document.data, context=context)
    except ValidationError as error:
        mistakes += [
            Mistake(path, words, document.lines.get(path) or document.lines.get(path[:-1], 1))
            for path, words in explain(error, document.data, document.templates)
            if path not in document.unread
        ]
    if mistakes:
        raise ConfigError.listing(mistakes, source)
    return config


def build_config(data: Mapping[str, object]) -> Config:
    """Validate settings that have a policy file's shape. `${NAME}` means nothing here."""
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        mistakes = [Mistake(path, words) for path, words in explain(error, data, templates={})]
        raise ConfigError.listing(mistakes, source=None) from None


def build_policy(name: str, settings: Mapping[str, object]) -> Policy:
    """One policy by itself, for uses that involve no cluster's address."""
    return build_config({"upstream": "http://unused", "policies": {name: settings}}).policies[name]
