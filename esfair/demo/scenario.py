"""What a demo shows: some documents, one search of them, and the group to lift."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

K = 20
WINDOW = 100


@dataclass(frozen=True)
class Scenario:
    story: Sequence[str]  # paragraphs on where the data and its ranking come from
    documents: Sequence[Mapping[str, object]]
    field_types: Mapping[str, str]
    query: Mapping[str, object]
    words: str  # what `query` matches, if anything
    label_field: str | None  # None: hits are shown by row number
    group: str
    group_field: str
    group_values: Sequence[str]
    share: float | None  # None: the group's share of the search's matches

    @property
    def search(self) -> dict[str, object]:
        fields = [field for field in (self.label_field, self.group_field) if field]
        return {"size": K, "_source": fields, "query": self.query}

    @property
    def console(self) -> dict[str, str]:
        """What the proxy's web page starts with: this search, open to other words."""
        search = json.dumps({"query": _with_placeholder(self.query)}, ensure_ascii=False)
        return {"query": self.words, "search": search}

    def policies(self, fair_index: str, exposure_index: str) -> dict[str, object]:
        """One policy per method, each chosen by the name that a search is sent to."""

        def policy(index: str, rescorer: Mapping[str, object]) -> dict[str, object]:
            group = {"field": self.group_field, "values": list(self.group_values)}
            return {
                "indices": [index],
                "groups": {self.group: group},
                "k": K,
                "window": WINDOW,
                "diagnostics": "full",
                "rescorer": rescorer,
            }

        shares = {self.group: self.share or "matching"}
        parity = {"type": "exposure", "constraint": "demographic_parity"}
        return {
            "demo": policy(fair_index, {"type": "fair", "shares": shares}),
            "demo-exposure": policy(exposure_index, parity),
        }


def _with_placeholder(query: Mapping[str, Any]) -> Mapping[str, Any]:
    if scored := query.get("function_score"):
        return {"function_score": scored | {"query": _with_placeholder(scored["query"])}}
    return {"match": dict.fromkeys(query["match"], "{{query}}")} if "match" in query else query


def multiplied_by(query: Mapping[str, object], **factor: object) -> dict[str, object]:
    """Multiply a query's score by a numeric field. `factor` is a `field_value_factor`."""
    return {"function_score": {"query": query, "field_value_factor": factor}}
