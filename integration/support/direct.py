"""esfair's search path run in this process, so that a test can choose the plan and the moment."""

import asyncio
import json

import msgspec

from esfair.cluster.caller import JSON
from esfair.policy.loader import build_policy
from esfair.search import codec
from esfair.search.address import write_address
from esfair.search.bodies import read_body
from esfair.search.coverage import Coverage
from esfair.search.exchange import OWN_REQUEST, Answer
from esfair.search.fields import FieldCaps, names_to_ask_about
from esfair.search.flow import fair_search
from esfair.search.ledger_steps import NoStore, Read, Write
from esfair.search.plans import planner as planning
from esfair.search.plans.costs import Strategy
from esfair.search.plans.planner import Planner
from esfair.search.plans.whole_window import whole_window
from esfair.search.request import Search


class Reference:
    fetch_page = staticmethod(whole_window)


class Forced(Planner):
    """Takes the given strategy wherever the planner's own rules allow it."""

    def __init__(self, head, further=0):
        super().__init__()
        self.choice = head, further

    def _begin(self, situation):
        spare, further = self.choice
        head = 0 if spare is None else situation.reach + spare
        if not situation.has_shape:
            head, further = head or situation.reach, situation.window
            head = situation.window if situation.reads_documents else head
        return planning._History(Strategy(head, min(further, situation.window)))


def coverage_of(cluster, index, settings, covered=None):
    policy = build_policy("p", settings)
    fields = ",".join(names_to_ask_about(policy.fields))
    caps = msgspec.convert(cluster.ok("GET", f"/{index}/_field_caps?fields={fields}"), FieldCaps)
    return Coverage(policy, caps, frozenset(covered or caps.indices))


def run_search(cluster, index, coverage, body, planner, between=lambda: None, params=()):
    """The response without `took`, the outcome, and the bodies that were sent."""
    search = Search(dict(params), read_body(json.dumps(body).encode(), JSON), "viewer")
    exchange, sent = fair_search(search, coverage, planner, now=0), []
    try:
        fetch = next(exchange)
        while True:
            if isinstance(fetch, Read | Write):
                consult = NoStore().read if isinstance(fetch, Read) else NoStore().write
                fetch = exchange.send(asyncio.run(consult(fetch)))
                continue
            if sent:
                between()
            sent.append(body if fetch is OWN_REQUEST else json.loads(codec.encode(fetch.body)))
            reply = cluster.send("POST", write_address(f"/{index}/_search", fetch.params), sent[-1])
            fetch = exchange.send(Answer(reply.status, reply.data))
    except StopIteration as finished:
        response = json.loads(bytes(finished.value.data))
        del response["took"]
        return response, finished.value.outcome, sent
