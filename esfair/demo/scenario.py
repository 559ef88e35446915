"""What a demo shows: some documents, one search of them, and the group to lift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

K = 20
WINDOW = 100


@dataclass(frozen=True)
class Scenario:
    story: Sequence[str]  # paragraphs on where the data and its ranking come from
    documents: Sequence[Mapping[str, object]]
    field_types: Mapping[str, str]
    query: Mapping[str, object]
    label_field: str | None  # None: hits are shown by row number
    group: str
    group_field: str
    group_values: Sequence[str]
    share: float | None  # None: the group's share of the search's matches

    @property
    def search(self) -> dict[str, object]:
        fields = [field for field in (self.label_field, self.group_field) if field]
        return {"size": K, "_source": fields, "query": self.query}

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


def multiplied_by(query: Mapping[str, object], **factor: object) -> dict[str, object]:
    """Multiply a query's score by a numeric field. `factor` is a `field_value_factor`."""
    return {"function_score": {"query": query, "field_value_factor": factor}}
