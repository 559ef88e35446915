"""How a client wants its response written. The cluster is always asked for whole, compact JSON."""

from dataclasses import dataclass

import yaml
from msgspec import Raw

from esfair.search import codec
from esfair.search.bodies import syntax_of
from esfair.search.filter_path import filtered
from esfair.search.limits import MAX_FILTER_PATH, LimitError

PRESENTATION_PARAMS = ("pretty", "filter_path", "format")
_QUICK_WORK = 512 * 1024
_SYNTAXES = ("json", "yaml", "cbor", "smile")


@dataclass(slots=True)
class Presentation:
    syntax: str
    pretty: bool
    filter_path: str

    @property
    def is_plain(self) -> bool:
        return self.syntax == "json" and not self.pretty and not self.filter_path

    @property
    def is_writable(self) -> bool:
        return self.syntax in ("json", "yaml")

    def is_slow(self, size: int) -> bool:
        """Whether writing a response of this size can take a millisecond."""
        return self.syntax == "yaml" or size * (1 + len(self.filter_path)) > _QUICK_WORK

    def write(self, data: bytes | Raw, is_elasticsearch: bool) -> bytes:
        if self.filter_path:
            data = filtered(data, self.filter_path, spares_empty=is_elasticsearch)
        if self.syntax == "yaml":
            value = codec.value_of(data)
            return yaml.safe_dump(
                value, sort_keys=False, explicit_start=True, allow_unicode=True, encoding="utf-8"
            )
        return codec.indented(data) if self.pretty else bytes(data)


def read_presentation(
    params: dict[str, str], accept: str, content_type: str
) -> Presentation | None:
    """None if the cluster will refuse these parameters."""
    pretty = params.get("pretty", "false")
    if pretty not in ("", "true", "false"):
        return None
    if len(params.get("filter_path", "")) > MAX_FILTER_PATH:
        raise LimitError(400, "filter_too_long", f"`filter_path` may be {MAX_FILTER_PATH} long.")
    asked = syntax_of(params.get("format", accept))
    syntax = asked if asked in _SYNTAXES else syntax_of(content_type)
    syntax = syntax if syntax in _SYNTAXES else "json"
    return Presentation(syntax, pretty != "false", params.get("filter_path", ""))
