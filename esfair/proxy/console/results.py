"""A comparison, laid out for the page. None of this is quick enough for the event loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from markupsafe import Markup

from esfair.evidence import charts
from esfair.evidence.comparison import Comparison
from esfair.evidence.explain.pair import Explanation, explain_pair
from esfair.evidence.label.label import Label, label_of_search
from esfair.proxy.console.form import Form
from esfair.proxy.console.names import details_of, names_of

MOST_PLACES = 100


@dataclass(frozen=True)
class Row:
    """One hit. Places count from 1."""

    key: str  # stays with the hit if the index changes between two requests
    name: str
    details: str
    score: float | None
    plain_place: int
    fair_place: int
    groups: Sequence[tuple[str, str]]  # those that it is in, each with its tone
    is_unknown: bool
    is_picked: bool

    @property
    def rise(self) -> int:
        return self.plain_place - self.fair_place


@dataclass(frozen=True)
class Prefixes:
    """A group's hits in the top 1, 2, ... of each order."""

    group: str
    before: Sequence[int]
    after: Sequence[int]
    required: Sequence[int]  # empty if the rescorer sets no minimum

    def first_short(self, counts: Sequence[int]) -> int | None:
        pairs = enumerate(zip(counts, self.required, strict=False), 1)
        return next((place for place, (held, least) in pairs if held < least), None)

    def chart(self) -> Markup:
        series = [
            charts.Series(label, list(enumerate([0, *counts])), tone, steps=True)
            for label, counts, tone in (
                ("Required", self.required, "muted"),
                ("Plain", self.before, "before"),
                ("Fair", self.after, "after"),
            )
            if counts
        ]
        title = f"Hits of {self.group} in each top"
        return charts.lines(series, title=title, x_label="Top", y_label="Hits")


@dataclass(frozen=True)
class Results:
    comparison: Comparison
    depth: int
    # Both columns hold the same hits: the top `depth` of either order.
    plain: Sequence[Row]
    fair: Sequence[Row]
    prefixes: Sequence[Prefixes]
    label: Label
    picked: Sequence[Row]
    explanation: Explanation | None

    def moves(self) -> list[tuple[Row, int, int]]:
        """Each hit with its line in the plain and in the fair column. Lifts come last, on top."""
        lines = {row.plain_place: line for line, row in enumerate(self.plain)}
        moves = [(row, lines[row.plain_place], line) for line, row in enumerate(self.fair)]
        return sorted(moves, key=lambda move: move[0].rise)


def results_of(comparison: Comparison, form: Form) -> Results:
    hits, order = comparison.hits, comparison.order
    depth = min(comparison.policy.k, len(hits), MOST_PLACES)
    shown, hidden = form.shown_fields, comparison.policy.fields  # badges show the groups
    names = names_of(hits, shown, hidden)
    keys = [f"{hit.index}/{hit.id or place}" for place, hit in enumerate(hits)]
    positions = sorted({*range(depth), *order[:depth]})
    if form.explain:
        pair = [keys.index(key) for key in (form.first, form.second) if key in keys]
    else:
        pair = _telling_pair(order, depth)

    def row(position: int) -> Row:
        sides = {name: members[position] for name, members in comparison.memberships.items()}
        return Row(
            key=keys[position],
            name=names[position],
            details=details_of(hits[position], names[position], shown, hidden),
            score=hits[position].score,
            plain_place=position + 1,
            fair_place=order.index(position) + 1,
            groups=[(name, charts.group_tone(n)) for n, name in enumerate(sides) if sides[name]],
            is_unknown=None in sides.values(),
            is_picked=position in pair,
        )

    plain = [row(position) for position in positions]
    # The label and the explanation call a hit by its id, which the page does not show.
    renamed = [replace(hit, id=name) for hit, name in zip(hits, names, strict=True)]
    named = replace(comparison, hits=renamed)
    return Results(
        comparison=comparison,
        depth=depth,
        plain=plain,
        fair=sorted(plain, key=lambda row: row.fair_place),
        prefixes=[_prefixes(comparison, group, depth) for group in comparison.memberships],
        label=label_of_search(named),
        picked=[row(position) for position in pair],
        explanation=explain_pair(named, *pair) if len(set(pair)) == 2 else None,
    )


def _telling_pair(order: Sequence[int], depth: int) -> list[int]:
    """The hit that rose furthest, and the next one down."""
    place = max(range(depth - 1), key=lambda place: order[place] - place, default=0)
    return list(order[:depth][place : place + 2])


def _prefixes(comparison: Comparison, group: str, depth: int) -> Prefixes:
    members = comparison.memberships[group]
    before, after = (
        list(accumulate(int(bool(members[position])) for position in order))
        for order in (range(depth), comparison.order[:depth])
    )
    return Prefixes(group, before, after, comparison.minimums.get(group, ())[:depth])
