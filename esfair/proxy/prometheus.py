"""Metrics in files that all processes share, so that sums survive a worker's death."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector

from esfair.proxy.metrics import Metrics, Sample
from esfair.search.decision import Decision
from esfair.search.outcome import Outcome

_LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_NDCG_BUCKETS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999, 1)


class PrometheusMetrics(Metrics):
    """Every label's values come from the policy file or from a fixed list, never a request."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._process = "supervisor"
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # the library takes it no other way
        values.ValueClass = values.MultiProcessValue(lambda: self._process)  # type: ignore[no-untyped-call]

        self._searches = _family(
            Counter, "searches", "Covered searches.", "policy", "outcome", "reason"
        )
        self._unmet = _family(
            Counter, "unmet_constraints", "Searches whose constraint no order could meet.", "policy"
        )
        self._attention = _family(
            Counter, "attention", "Attention paid to the places of served pages.", "policy"
        )
        self._group_attention = _family(
            Counter,
            "group_attention",
            "A group's part of that attention, in the plain (before) and the fair (after) order.",
            *("policy", "group", "order"),
        )
        self._ndcg = _family(
            Histogram, "ndcg", "NDCG of the fair order.", "policy", buckets=_NDCG_BUCKETS
        )
        self._latency = _family(
            Histogram,
            "added_latency_seconds",
            "Time that a covered request took beyond its longest request to the cluster.",
            "policy",
            buckets=_LATENCY_BUCKETS,
        )
        self._plans = _family(
            Counter, "fetch_plans", "Pages by how they were fetched.", "policy", "plan"
        )
        self._refusals = _family(Counter, "refusals", "Requests refused or dropped.", "reason")
        self._upstream_errors = _family(
            Counter, "upstream_errors", "Failed attempts on a node, retried or not.", "node", "kind"
        )
        self._reloads = _family(Counter, "reloads", "Attempts to load a changed file.", "result")
        self._records = _family(
            Counter, "decision_records", "Records by what became of them.", "result"
        )
        self._restarts = Counter("esfair_worker_restarts", "Workers that died.", registry=None)
        self._in_flight = _gauge("requests_in_flight", "Requests being served, read each second.")
        self._broken = _gauge("config_broken", "1 while the policy file on disk is refused.")

    def become(self, process: str) -> None:
        self._process = process

    def search(self, outcome: Outcome) -> None:
        policy, decision = outcome.policy.name, outcome.decision
        reason = outcome.left_plain.reason.value if outcome.left_plain else ""
        self._searches(policy, outcome.name, reason).inc()
        if decision is None:
            return
        self._plans(policy, outcome.plan).inc()
        self._unmet(policy).inc(not decision.placement.satisfied)
        if decision.ndcg is not None:
            self._ndcg(policy).observe(decision.ndcg)
        self._count_attention(policy, outcome.policy.weights, decision)

    def _count_attention(self, policy: str, weights: tuple[float, ...], decision: Decision) -> None:
        paid = weights[decision.plain_page.start : decision.plain_page.stop]
        self._attention(policy).inc(sum(paid))
        for group, members in decision.candidates.groups.items():
            for order, page in (("before", decision.plain_page), ("after", decision.page)):
                places = zip(paid, page, strict=False)
                share = sum([w for w, place in places if place < len(members) and members[place]])
                self._group_attention(policy, group, order).inc(share)

    def unplaced_search(self, reason: str) -> None:
        self._searches("", "skipped", reason).inc()

    def added_latency(self, policy: str, seconds: float) -> None:
        self._latency(policy).observe(seconds)

    def refusal(self, reason: str) -> None:
        self._refusals(reason).inc()

    def upstream_error(self, node: str, kind: str) -> None:
        self._upstream_errors(node, kind).inc()

    def in_flight(self, requests: int) -> None:
        self._in_flight.set(requests)

    def reload(self, *, succeeded: bool) -> None:
        self._reloads("loaded" if succeeded else "refused").inc()
        self._broken.set(not succeeded)

    def decision_records(self, result: str, count: int) -> None:
        self._records(result).inc(count)

    def worker_restart(self) -> None:
        self._restarts.inc()

    def samples(self) -> list[Sample]:
        families = MultiProcessCollector(None, self._folder).collect()  # type: ignore[no-untyped-call]
        return [(s.name, s.labels, s.value) for family in families for s in family.samples]

    def page(self) -> bytes:
        registry = CollectorRegistry()
        MultiProcessCollector(registry, self._folder)  # type: ignore[no-untyped-call]
        return generate_latest(registry)


def _family(kind: Any, name: str, meaning: str, *labels: str, **options: Any) -> Callable[..., Any]:
    """Gives the series for some label values, without the library's lock and checks each time."""
    family = kind(f"esfair_{name}", meaning, labels, registry=None, **options)
    return lru_cache(maxsize=4096)(family.labels)


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(f"esfair_{name}", meaning, registry=None, multiprocess_mode="sum")
