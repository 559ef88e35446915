"""A `Config`, or its policies alone, from the text of a policy file or from a dict."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from pydantic import ConfigDict, ValidationError

from esfair.policy.config import Config
from esfair.policy.document import Document
from esfair.policy.explain import explain
from esfair.policy.mistakes import ConfigError, Mistake
from esfair.policy.policy import Policy
from esfair.policy.syntax import UnreadableYamlError, compose

__all__ = ["ConfigError", "build_config", "build_policy", "parse_config", "parse_policies"]

_ReadFile = Callable[[Path, int], bytes]


class _PoliciesOnly(Config):
    model_config = ConfigDict(defer_build=True)

    upstream: None = None  # type: ignore[assignment]


def parse_config(
    text: str | bytes,
    source: Path,
    environ: Mapping[str, str],
    read_file: _ReadFile | None = None,
) -> Config:
    """Validate a policy file, or raise `ConfigError` with all its mistakes.

    `source` is not opened: it names the file in messages, and relative paths start beside it.
    `read_file` opens the models that it names, given a path and the most bytes of use.
    """
    return _parse(Config, text, source, environ, read_file)


def parse_policies(
    text: str | bytes,
    source: Path,
    environ: Mapping[str, str],
    read_file: _ReadFile | None = None,
) -> dict[str, Policy]:
    """As `parse_config`, but the other sections, and their `${NAME}`s, may be absent."""
    others = Config.model_fields.keys() - {"policies"}
    return _parse(_PoliciesOnly, text, source, environ, read_file, ignored=others).policies


def _parse(
    model: type[Config],
    text: str | bytes,
    source: Path,
    environ: Mapping[str, str],
    read_file: _ReadFile | None,
    ignored: Collection[str] = (),
) -> Config:
    try:
        document = Document(compose(text), environ)
    except UnreadableYamlError as error:
        raise ConfigError.listing([Mistake((), str(error), error.line)], source) from None
    mistakes = [one for one in document.mistakes if not (one.path and one.path[0] in ignored)]
    data = document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if key not in ignored}
    try:
        config = model.model_validate(
            data, context={"folder": source.parent, "read_file": read_file}
        )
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
    return _build(Config, data)


def build_policy(name: str, settings: Mapping[str, object]) -> Policy:
    """One policy by itself, for uses that involve no cluster's address."""
    return _build(_PoliciesOnly, {"policies": {name: settings}}).policies[name]


def _build(model: type[Config], data: Mapping[str, object]) -> Config:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        mistakes = [Mistake(path, words) for path, words in explain(error, data, templates={})]
        raise ConfigError.listing(mistakes, source=None) from None
