"""The soak's requests, each checked against an answer worked out without the cluster."""

import json
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import aiohttp

from integration.support.oracle import fair_positions
from integration.support.people import PEOPLE, SKILLS, by_merit

INDEX, LOTTERY, WRITES = "soak-people", "soak-lottery", "soak-writes"
WINDOW = 100
# Without ties, the plain order is the same on every copy of a shard.
RANKED = sorted({p["merit"]: p for p in PEOPLE}.values(), key=lambda person: -person["merit"])

_BULK_SIZE = 20
_BATCH_SIZE = 4
_JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Question:
    skill: str
    least_age: int
    start: int
    size: int

    def body(self) -> dict[str, Any]:
        filters = [{"term": {"skills": self.skill}}, {"range": {"age": {"gte": self.least_age}}}]
        query = by_merit({"constant_score": {"filter": {"bool": {"filter": filters}}}})
        return {"query": query, "from": self.start, "size": self.size}

    def matches(self) -> list[dict[str, Any]]:
        return [
            p for p in RANKED if self.skill in p["skills"].split() and p["age"] >= self.least_age
        ]


class Traffic:
    def __init__(self, session: aiohttp.ClientSession, shares: Mapping[str, float | None]) -> None:
        """`shares` gives each revision's share of women, or None if it only shadows."""
        self.sent: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.revisions: Counter[str] = Counter()
        self.checked = self.wrong = 0
        self.acknowledged: set[int] = set()
        self._session = session
        self._shares = shares
        self._serials = count()
        self._draw = random.Random(3)

    async def search(self) -> None:
        kinds: list[Callable[[], Awaitable[None]]] = [self._page, self._batch, self._lottery]
        await self._draw.choices(kinds, [6, 1, 2])[0]()

    async def write(self) -> None:
        # The cluster chooses the ids, so a request that arrived twice would leave two documents.
        serials = [next(self._serials) for _ in range(_BULK_SIZE)]
        lines = [line for serial in serials for line in ({"index": {}}, {"serial": serial})]
        if response := await self._post("bulk", f"/{WRITES}/_bulk", lines):
            for serial, item in zip(serials, response["items"], strict=True):
                if item["index"]["status"] == 201:
                    self.acknowledged.add(serial)
                else:
                    self.errors[f"bulk item: {_describe(item['index'])}"] += 1

    async def _page(self) -> None:
        question = self._question()
        if response := await self._post("search", f"/{INDEX}/_search", [question.body()]):
            self._check("search", question, response, self._is_fair_page)

    async def _batch(self) -> None:
        questions = [self._question() for _ in range(_BATCH_SIZE)]
        lines = [line for question in questions for line in ({}, question.body())]
        if response := await self._post("msearch", f"/{INDEX}/_msearch", lines):
            for question, item in zip(questions, response["responses"], strict=True):
                self._check("msearch item", question, item, self._is_fair_page)

    async def _lottery(self) -> None:
        question = Question(self._draw.choice(SKILLS), self._draw.randrange(18, 60), 0, WINDOW)
        target = f"/{LOTTERY}/_search?preference=viewer-{self._draw.getrandbits(32)}"
        if response := await self._post("exposure search", target, [question.body()]):
            self._check("exposure search", question, response, _is_permutation)

    def _question(self) -> Question:
        draw = self._draw
        paging = draw.choice([0, 0, 0, 10, 15, 95, 110]), draw.choice([5, 10, 10, 25])
        return Question(draw.choice(SKILLS), draw.randrange(18, 60), *paging)

    def _check(
        self,
        kind: str,
        question: Question,
        response: dict[str, Any],
        is_right: Callable[[Question, dict[str, Any]], bool],
    ) -> None:
        if "error" in response:
            self.errors[f"{kind}: {_describe(response)}"] += 1
        elif response["_shards"]["failed"]:
            self.errors[f"{kind}: partial, as its `_shards.failed` says"] += 1
        else:
            if reason := response.get("fairness", {}).get("reason"):
                self.errors[f"{kind}: left plain, {reason}"] += 1
            is_counted = response["hits"]["total"]["value"] == len(question.matches())
            self.checked += 1
            is_marked = "fairness" in response
            self.wrong += not (is_marked and is_counted and is_right(question, response))

    def _is_fair_page(self, question: Question, response: dict[str, Any]) -> bool:
        people, annotation = question.matches(), response["fairness"]
        self.revisions[annotation["revision"]] += 1
        share = self._shares[annotation["revision"]]
        if share is not None and "reason" not in annotation:
            is_woman = [person.get("gender") == "f" for person in people]
            people = [people[position] for position in fair_positions(is_woman, share)]
        return _people_in(response) == people[question.start :][: question.size]

    async def _post(self, kind: str, target: str, lines: list[Any]) -> dict[str, Any] | None:
        """Nothing is retried, so every failure that a client could meet is counted."""
        self.sent[kind] += 1
        data = "".join(json.dumps(line) + "\n" for line in lines)
        try:
            async with self._session.post(target, data=data, headers=_JSON) as reply:
                response: dict[str, Any] = await reply.json()
        except (TimeoutError, aiohttp.ClientError) as error:
            self.errors[f"{kind}: no answer, {type(error).__name__}"] += 1
            return None
        if reply.status != 200:
            self.errors[f"{kind}: {_describe(response)}"] += 1
            return None
        return response


def _is_permutation(question: Question, response: dict[str, Any]) -> bool:
    found = sorted(_people_in(response), key=lambda person: -person["merit"])
    return found == question.matches()[:WINDOW]


def _people_in(response: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"_id": hit["_id"], **hit["_source"]} for hit in response["hits"]["hits"]]


def _describe(failure: dict[str, Any]) -> str:
    return f"{failure['status']} {failure['error']['type']}"
