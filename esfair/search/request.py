"""One search as its client asked for it, whether it came alone, in a batch or as a template."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from esfair.search import codec
from esfair.search.bodies import unreadable
from esfair.search.codec import Members
from esfair.search.plugin import PluginRescorer

DEFAULT_SIZE = 10
_LARGEST_INT = 2**31 - 1
_WHOLE_NUMBER = re.compile(r"\+?[0-9]{1,20}")
_DECIMAL_NUMBER = re.compile(r"\+?[0-9]{1,20}(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
# What is asked, as opposed to which page of the answer and how it is shown.
_IDENTIFYING_MEMBERS = ("query", "post_filter", "knn", "retriever")
_RERANKING_MEMBERS = ("rescore", "rank", "indices_boost", "min_score")
_PIPELINE_OPTIONS = frozenset({"search_pipeline", "verbose_pipeline"})
_MAY_SORT = frozenset({"sort", "retriever"})
_STORED_FIELDS = frozenset({"stored_fields"})
_CANONICAL = msgspec.json.Encoder(order="sorted")


@dataclass(slots=True)
class Search:
    params: dict[str, str]  # from the URL, or from an item's header line
    body: Members
    viewer: str | None = None  # from the X-Esfair-Viewer header
    requested: PluginRescorer | None = None  # taken out of the body's `rescore`

    def member(self, name: str) -> Any:
        """A top-level member of the body, decoded, or None."""
        if name not in self.body:
            return None
        try:
            return codec.value_of(self.body[name])
        except ValueError as error:
            raise unreadable(f"its `{name}` cannot be decoded") from error

    def paging(self) -> tuple[int, int]:
        """`from` and `size`. The URL beats the body, but a bad body is still an error."""
        return self._count("from", 0), self._count("size", DEFAULT_SIZE)

    def listed(self, name: str) -> list[Any]:
        """The entries of a list that the body and the URL may both add to."""
        entries = as_list(self.member(name))
        if name in self.params:
            entries += [entry for entry in self.params[name].split(",") if entry]
        return entries

    def is_sorted_by_score(self) -> bool:
        if not self.mentions(_MAY_SORT):
            return True
        written = self.member("sort") or self.standard_retriever().get("sort")
        criteria = [criterion for criterion in as_list(written) if criterion]
        for entry in filter(None, self.params.get("sort", "").split(",")):
            field, colon, order = entry.rpartition(":")
            if not colon or order in ("asc", "desc"):  # the cluster drops any other
                criteria.append({field: order} if colon else entry)
        if not criteria or criteria[0] == "_score":
            return True
        if not isinstance(criteria[0], dict):
            return False
        name, order = next(iter(criteria[0].items()))
        if isinstance(order, dict):
            order = order.get("order", "desc")
        return name == "_score" and str(order).lower() == "desc"

    def mentions(self, options: frozenset[str]) -> bool:
        return not (options.isdisjoint(self.body) and options.isdisjoint(self.params))

    def returns_ids(self) -> bool:
        return not self.mentions(_STORED_FIELDS) or "_none_" not in self.listed("stored_fields")

    def standard_retriever(self) -> dict[str, Any]:
        """Elasticsearch treats a top-level one's members as the search's own."""
        retriever = self.member("retriever")
        standard = retriever.get("standard") if isinstance(retriever, dict) else None
        return standard if isinstance(standard, dict) else {}

    def pit_id(self) -> str | None:
        pit = self.member("pit")
        return str(pit["id"]) if isinstance(pit, dict) and "id" in pit else None

    def names_pipeline(self) -> bool:
        return self.mentions(_PIPELINE_OPTIONS)

    def suggests_completions(self) -> bool:
        return "suggest" in self.body and b'"completion"' in bytes(self.body["suggest"])

    def named_viewer(self) -> str | None:
        preference = self.params.get("preference", "")
        return self.viewer or (preference if preference[:1] not in ("", "_") else None)

    def canonical_query(self) -> bytes:
        """The query in one spelling, whatever its white space and key order."""
        parts = [self.member(name) for name in _IDENTIFYING_MEMBERS]
        parts += [{name: self.member(name)} for name in _RERANKING_MEMBERS if name in self.body]
        in_url = self.params.get("q", "").encode(errors="surrogateescape")
        return _CANONICAL.encode(parts) + in_url

    def _count(self, name: str, default: int) -> int:
        count = default
        if name in self.body:
            count = _read_count(name, str(self.member(name)), _DECIMAL_NUMBER)
        if name in self.params:
            count = _read_count(name, self.params[name], _WHOLE_NUMBER)
        return count


def as_list(value: Any) -> list[Any]:
    """The cluster takes one entry by itself wherever it takes a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def digest(*parts: bytes) -> bytes:
    return hashlib.blake2b(b"\0".join(parts), digest_size=8).digest()


def _read_count(name: str, text: str, spelling: re.Pattern[str]) -> int:
    if not spelling.fullmatch(text) or float(text) > _LARGEST_INT:
        raise unreadable(f"its `{name}` is not a count")
    return int(float(text))
