"""The LETOR and SVMlight text format: `LABEL qid:QUERY 1:VALUE 2:VALUE ... # comment`."""

import re
from collections.abc import Sequence
from pathlib import Path

from esfair.rescorers.deltr_model import MAX_FEATURES
from esfair.tables import Table, TableError, naming, read_text

LABEL, QUERY, COMMENT = "label", "qid", "comment"
MAX_CELLS = 50_000_000

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LINE = re.compile(rf"({_NUMBER})(?:\s+(?i:qid):(\S+))?((?:\s+[0-9]{{1,9}}:{_NUMBER})*)")


def read_letor(path: Path) -> Table:
    """A table with the label, the query, the comment, and a column for each feature's number."""
    lines = read_text(path).split("\n")
    with naming(path):
        return Table(path.name, _columns(lines))


def _columns(lines: Sequence[str]) -> dict[str, list[str]]:
    labels: list[str] = []
    queries, comments = [], []
    features: dict[int, list[str]] = {}
    for number, line in enumerate(lines, 1):
        content, _, comment = (part.strip() for part in line.partition("#"))
        if not content:
            continue
        label, query, values = _parse(content, number)
        features |= {feature: ["0"] * len(lines) for feature in values.keys() - features.keys()}
        if len(features) > MAX_FEATURES or len(features) * len(lines) > MAX_CELLS:
            raise TableError(
                f"it has over {MAX_FEATURES:,} features or {MAX_CELLS:,} values. Use a sample."
            )
        for feature, value in values.items():
            features[feature][len(labels)] = value
        labels.append(label)
        queries.append(query)
        comments.append(comment)
    if not features:
        raise TableError("it has no judgements with features.")
    numbered = {str(feature): features[feature][: len(labels)] for feature in sorted(features)}
    return {LABEL: labels, QUERY: queries, **numbered, COMMENT: comments}


def _parse(content: str, number: int) -> tuple[str, str, dict[int, str]]:
    match = _LINE.fullmatch(content)
    if not match:
        raise TableError(
            f"line {number} is not a LETOR judgement, such as `2 qid:1 1:0.5 2:7`. "
            "If the file is a table, name its column of judgements with --label."
        )
    pairs = [pair.split(":") for pair in match[3].split()]
    values = {int(feature): value for feature, value in pairs}
    if len(values) < len(pairs):
        raise TableError(f"line {number} gives a feature twice. Keep one.")
    return match[1], match[2] or "", values
