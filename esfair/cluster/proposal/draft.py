"""The text of a proposed policy file."""

import textwrap

from pydantic import TypeAdapter

from esfair.cluster.inspection.findings import counted
from esfair.cluster.proposal.choice import Choice
from esfair.cluster.proposal.survey import Candidate
from esfair.cluster.proposal.wording import quoted, scalar
from esfair.policy.config import Upstream
from esfair.policy.policy import Policy
from esfair.policy.validation import Name
from esfair.rescorers.order import DEFAULT_K, resolve_window

_TEMPLATE = """\
# Proposed by `esfair init`. After a change, run `esfair check`.
#
{comments}

upstream:
{upstream}

policies:
  {name}:
    indices: {indices}
    groups:
      {group}: {{field: {field}, {test}}}
    # Clients get the cluster's own order, and esfair reports what it would change.
    # `mode: enforce` reorders.
    mode: shadow
    # The best `window` hits compete for the top `k` positions.
    k: {k}
    window: {window}
    rescorer:
      type: fair
      # The target is the group's share of all that a search matches. A number fixes it.
      shares: {{{group}: matching}}
"""


def listing(candidates: list[Candidate], documents: int) -> list[str]:
    heading = f"Candidate fields, with each value's share of {counted(documents, 'document')}:"
    return [heading, *(f"  {candidate}" for candidate in candidates)] if candidates else []


def caveat(choice: Choice) -> list[str]:
    if not choice.guessed:
        return []
    return textwrap.wrap(
        f"This group is a GUESS from field names and counts: {choice.guessed}. Which group to "
        "protect is your decision. State it with --field and --protected, or edit the file.",
        width=90,
    )


def draft(upstream: Upstream, outline: Policy, choice: Choice, comments: list[str]) -> str:
    """`outline` gives the indices and the name of the group."""
    index, [group] = ",".join(outline.indices), outline.groups
    connection = [f"  urls: {_list(upstream.urls)}"]
    if upstream.ca_file:
        connection.append(f"  ca_file: {scalar(str(upstream.ca_file))}")
    bounds = ", ".join(f"{key}: {number}" for key, number in (choice.bounds or {}).items())
    return _TEMPLATE.format(
        comments="\n".join(f"# {line}".rstrip() for line in comments),
        upstream="\n".join(connection),
        name=quoted(_policy_name(index)),
        indices=scalar(index),
        group=scalar(group),
        field=scalar(choice.candidate.field),
        test=bounds or f"values: {_list(tuple(choice.values))}",
        k=DEFAULT_K,
        window=resolve_window(DEFAULT_K, None),
    )


def _list(texts: tuple[str, ...]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def _policy_name(index: str) -> str:
    try:
        return TypeAdapter[str](Name).validate_python(index)
    except ValueError:
        return "main"
