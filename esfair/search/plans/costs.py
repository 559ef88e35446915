"""What each way of fetching a page would have cost on earlier searches, in hits fetched in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

# Measured on OpenSearch 3.5 with the benchmark's corpus. Only their ratios matter much.
_REQUEST_SECONDS = 2.4e-3
_HIT_SECONDS = 27e-6
_HIGHLIGHT_SECONDS = 35e-6
_BYTE_SECONDS = 8e-9
_BARE_HIT_SECONDS = 2e-6
_DOCUMENT_READ_SECONDS = 35e-6  # for an id or one field
# A measured time counts only where a slower machine could not explain it.
_MACHINE_MARGIN = 2


@dataclass(frozen=True, slots=True)
class Strategy:
    head: int  # hits that the first request asks for; 0 to start with the window's shape
    further: int = 0  # hits to extend the head to, before turning to the shape


@dataclass(slots=True)
class Sample:
    """One search. Depths count hits from the top of the plain order."""

    decided_at: int  # the depth that the rescorer had to see
    served_from: int  # the depth of the page's deepest hit
    available: int  # hits in the window
    seconds: float  # of the request that fetched the page
    bytes: int
    hits: int


class Situation(NamedTuple):
    start: int
    reach: int
    window: int
    has_shape: bool  # whether this kind of search allows requests for the shape
    needs_window: bool
    reads_documents: bool
    highlights: bool


def cheapest(situation: Situation, samples: Sequence[Sample]) -> Strategy:
    hit_bytes = median_low(s.bytes / max(s.hits, 1) for s in samples)
    hit_seconds = _HIT_SECONDS + _BYTE_SECONDS * hit_bytes
    hit_seconds += _HIGHLIGHT_SECONDS if situation.highlights else 0
    measured = median_low(s.seconds / _MACHINE_MARGIN - s.hits * hit_seconds for s in samples)
    request = max(_REQUEST_SECONDS, measured) / hit_seconds
    bare_seconds = _DOCUMENT_READ_SECONDS if situation.reads_documents else _BARE_HIT_SECONDS
    bare_hit = bare_seconds / hit_seconds

    def cost(strategy: Strategy, sample: Sample) -> float:
        shape = request + bare_hit * sample.available
        if not strategy.head:
            return shape + request + situation.reach - situation.start
        total = request + min(strategy.head, sample.available)
        if strategy.head < min(sample.decided_at, strategy.further):
            total += request + min(strategy.further, sample.available) - strategy.head
        fetched = max(strategy.head, strategy.further)
        if fetched < sample.decided_at:
            total += shape + (request if fetched < sample.served_from else 0)
        return total

    options = _options(situation, sorted(sample.decided_at for sample in samples))
    return min(options, key=lambda strategy: sum([cost(strategy, sample) for sample in samples]))


def _options(situation: Situation, depths: list[int]) -> list[Strategy]:
    reach, window = situation.reach, situation.window
    options = [Strategy(window, window)]
    if situation.has_shape:
        options.append(Strategy(0))
    if situation.needs_window:
        return options
    deeper = [depth for depth in depths if depth > reach]
    # Enough for nearly all that went deeper, and with few of them to go by, a page more.
    most = min(max([2 * reach - situation.start, *deeper[: len(deeper) * 9 // 10 + 1]]), window)
    # Spare hits slow every search, so they are for policies that move most pages.
    heads = [reach, most] if 2 * len(deeper) > len(depths) else [reach]
    furthers = [most, 0, window] if situation.has_shape else [window]
    return options + [Strategy(head, further) for head in heads for further in furthers]
