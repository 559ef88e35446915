"""A search's use of the ledger: hold one order for its viewer, and charge the page that is served.

Ids, queries and viewers reach the store only as hashes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from esfair.rescorers.amortized import Amortized
from esfair.rescorers.base import History
from esfair.rescorers.equity.accounts import Totals
from esfair.rescorers.order import full_order
from esfair.search.attributes import Row
from esfair.search.booking import Booking, Record
from esfair.search.codec import Members
from esfair.search.decision import Decision, decide_on_window, scores_of
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.ledger_steps import NO_RECORD, Found, Read, Swap, Write
from esfair.search.lookup import identity
from esfair.search.request import digest
from esfair.search.rollout import is_enforced


def hold_order(job: Job, window: Sequence[Members], rows: Sequence[Row]) -> Exchange[None]:
    """Settle the viewer's order in `job.booking`, if the policy keeps a ledger."""
    policy, rescorer = job.policy, job.policy.rescorer
    if not isinstance(rescorer, Amortized):
        return
    mode = "live" if is_enforced(policy, job.search) else "shadow"
    book = digest(f"{policy.name} {rescorer.level} {mode}".encode())
    hits = _hashes(book, window)
    names = rescorer.accounts(hits, policy.groups)
    accounts = [n if isinstance(n, bytes) else digest(book, repr(n).encode()) for n in names]
    # The seed stands for the query and its viewer. Other indices give that query another list.
    indices = " ".join(sorted(job.coverage.covered))
    order = digest(book, f"{job.seed} {indices}".encode())

    found: Found = yield Read(job.now, order, accounts)
    totals = [account.totals(job.now, rescorer.half_life) for account in found.accounts]
    booking = job.booking = Booking(rescorer, order, found.record, accounts, History(totals))
    if booking.record == NO_RECORD:
        whole = replace(job, start=0, size=policy.k)
        top = decide_on_window(whole, rows, scores_of(job, window)).placement.top
        ours = Record([hits[position] for position in top]).encoded()
        # Of several first requests at once, all follow the one that reached the store first.
        theirs = yield Write(job.now, rescorer.half_life, Swap(order, NO_RECORD, ours))
        booking.record = theirs or ours
    booking.history.top = _positions(Record.decoded(booking.record).top, hits, policy.k)


def charge_page(job: Job, decision: Decision) -> Exchange[None]:
    """Charge the page's positions, except those that this viewer has been charged for."""
    booking = job.booking
    if booking is None:
        return
    half_life = booking.rescorer.half_life
    places = zip(decision.plain_page, decision.page, strict=True)
    served = {position: hit for position, hit in places if position < job.policy.k}
    if job.order_id and served:
        # Callers without a viewer cannot be told apart, so each request counts as one viewer.
        yield Write(job.now, half_life, None, _entries(job, booking, decision, served))
        return
    expected = booking.record
    record = Record.decoded(expected)
    # A swap fails only when another of the viewer's requests was charged, so this ends.
    while fresh := {position: served[position] for position in served.keys() - record.charged}:
        swap = Swap(
            booking.order, expected, Record(record.top, record.charged.union(fresh)).encoded()
        )
        met = yield Write(job.now, half_life, swap, _entries(job, booking, decision, fresh))
        if met == expected:
            return
        expected, record = met, Record.decoded(met) if met else record


def _entries(
    job: Job, booking: Booking, decision: Decision, served: Mapping[int, int]
) -> dict[bytes, Totals]:
    entries = booking.rescorer.entries(decision.candidates, job.policy.weights, served)
    return dict(zip(booking.accounts, entries, strict=True))


def _hashes(book: bytes, hits: Sequence[Members]) -> list[bytes]:
    return [digest(book, *identity(hit)) for hit in hits]


def _positions(top: Sequence[bytes], hits: Sequence[bytes], k: int) -> list[int]:
    """A remembered top in today's window. Hits that have left it make room in plain order."""
    position_of = {hit: position for position, hit in enumerate(hits)}
    return full_order([position_of[hit] for hit in top if hit in position_of], len(hits))[:k]
