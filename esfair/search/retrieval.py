"""How deep a search may be fetched without changing what it retrieves.

Most searches have one order at any `size`. Vector, hybrid and rescored searches work on a
number of candidates that the request sets, and esfair must not ask for more.
"""

import re
from collections.abc import Iterator
from typing import Any

from esfair.search.request import Search, as_list

# Marks a depth that the cluster takes from `size`, so that any other `size` is another search.
FOLLOWS_SIZE = 0
_DEFAULT_DEPTH = 10
_COUNT = re.compile("[0-9]{1,10}")
_VECTOR_CLAUSE = re.compile(b'"(knn|neural|hybrid|semantic)"')
_MEMBERS_WITH_DEPTHS = frozenset({"knn", "rescore", "retriever", "rank"})


def retrieval_depths(search: Search, canonical_query: bytes) -> list[int]:
    """Each limit that the request sets on its own candidates."""
    has_vectors = _VECTOR_CLAUSE.search(canonical_query)
    if not has_vectors and _MEMBERS_WITH_DEPTHS.isdisjoint(search.body):
        return []
    depths = [_depth(clause, "k") for clause in as_list(search.member("knn"))]
    depths += _rescore_depths(search.member("rescore"))
    for fusion in (search.member("retriever"), search.member("rank")):
        depths += _fusion_depths(fusion)
    if has_vectors:
        depths += _clause_depths([search.member("query"), search.member("retriever")])
    return depths


def largest_size(search: Search) -> int | None:
    """A retriever that fuses or reranks refuses a `size` above its own window."""
    return min(_fusion_depths(search.member("retriever")), default=None)


def _rescore_depths(rescore: Any) -> Iterator[int]:
    """A rescorer that can lower scores lets hits from beyond its own window rise past it."""
    for stage in as_list(rescore):
        query = stage.get("query") if isinstance(stage, dict) else None
        only_raises = (
            isinstance(query, dict)
            and query.get("score_mode", "total") in ("total", "sum", "max")
            and not str(query.get("rescore_query_weight", 1)).startswith("-")
        )
        if not only_raises:
            yield _depth(stage, "window_size", _DEFAULT_DEPTH)


def _fusion_depths(retriever: Any) -> Iterator[int]:
    if not isinstance(retriever, dict):
        return
    for kind, settings in retriever.items():
        if kind == "rescorer" and isinstance(settings, dict):
            for stage in as_list(settings.get("rescore")):
                yield _depth(stage, "window_size", _DEFAULT_DEPTH)
        elif kind not in ("standard", "knn"):
            yield _depth(settings, "rank_window_size", _DEFAULT_DEPTH)


def _clause_depths(unvisited: list[Any]) -> Iterator[int]:
    while unvisited:
        node = unvisited.pop()
        if isinstance(node, list):
            unvisited += node
        elif isinstance(node, dict):
            for name, clause in node.items():
                if isinstance(clause, dict):
                    yield from _own_depths(name, clause)
                unvisited.append(clause)


def _own_depths(name: str, clause: dict[str, Any]) -> Iterator[int]:
    # A document field may be called `knn` too, so the clause's contents decide.
    if name == "hybrid" and "queries" in clause:
        yield _depth(clause, "pagination_depth")
    elif name == "semantic" and "field" in clause:
        yield FOLLOWS_SIZE  # with dense embeddings, which the request does not show
    elif name == "knn" and "field" in clause:
        yield _depth(clause, "k")
    elif name in ("knn", "neural"):
        for settings in clause.values():  # OpenSearch puts them under the field's name
            if isinstance(settings, dict) and not settings.keys() & {"min_score", "max_distance"}:
                yield _depth(settings, "k", _DEFAULT_DEPTH)


def _depth(settings: Any, key: str, default: int = FOLLOWS_SIZE) -> int:
    written = str(settings.get(key)) if isinstance(settings, dict) else ""
    return int(written) if _COUNT.fullmatch(written) else default
