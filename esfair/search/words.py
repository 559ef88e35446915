"""The search that typed words stand for, in the commands and on the web page."""

from collections.abc import Sequence


def words_query(words: str, fields: Sequence[str] | None = None) -> dict[str, object]:
    """No character is an operator. Without fields, the index's default ones are searched."""
    where = {"fields": list(fields)} if fields else {}
    # Lenient, or one numeric field would make the cluster refuse every word.
    return {"multi_match": {"query": words, **where, "lenient": True}}
