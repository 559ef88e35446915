"""Ways for an application to get a page, each timed from its request to its decoded response."""

import json
import random
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http.client import HTTPConnection
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

HEADERS = {"Content-Type": "application/json"}


@dataclass
class Contender:
    url: str
    index: str
    paging: Mapping[str, int]
    batch: int = 0  # searches in an `_msearch`; 0 for `_search`
    seconds: list[float] = field(default_factory=list)
    outcomes: list[str | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._connection = HTTPConnection(urlsplit(self.url).netloc)

    def request(self, searches: Iterator[dict[str, Any]]) -> tuple[str, bytes]:
        bodies = [json.dumps({**body, **self.paging}) for body in islice(searches, self.batch or 1)]
        if self.batch:
            return f"/{self.index}/_msearch", "".join(f"{{}}\n{b}\n" for b in bodies).encode()
        return f"/{self.index}/_search", bodies[0].encode()

    def take_turn(self, searches: Iterator[dict[str, Any]]) -> None:
        path, body = self.request(searches)
        began = time.perf_counter()
        self._connection.request("POST", path, body, HEADERS)
        data = self._connection.getresponse().read()
        self.record(json.loads(data), time.perf_counter() - began)

    def record(self, response: dict[str, Any], seconds: float) -> None:
        self.seconds.append(seconds)
        for item in response.get("responses", [response]):
            outcome = item.get("fairness", {}).get("outcome")
            if not item.get("hits", {}).get("hits") or outcome in ("failed", "skipped"):
                raise RuntimeError(f"A search went wrong: {str(item)[:500]}")
            self.outcomes.append(outcome)

    def reset(self) -> None:
        self.seconds.clear()
        self.outcomes.clear()


def take_turns(
    contenders: list[Contender], searches: Iterator[dict[str, Any]], rounds: int
) -> None:
    """In random order, since every other search asks for highlighting."""
    draw = random.Random(rounds)
    for _ in range(rounds):
        for contender in draw.sample(contenders, len(contenders)):
            contender.take_turn(searches)
