"""What a rescorer needs of the window's documents, beyond their scores and groups."""

from collections.abc import Sequence

from esfair.search.attributes import Row
from esfair.search.codec import Members
from esfair.search.exchange import Exchange
from esfair.search.features import read_features
from esfair.search.job import Job
from esfair.search.ledger import hold_order


def read_documents(
    job: Job, hits: Sequence[Members], rows: Sequence[Row], *, have_source: bool
) -> Exchange[None]:
    """Put into the job the fields to rank by, and the viewer's order from the ledger."""
    window = hits[: job.window]
    job.features = yield from read_features(job, window, have_source=have_source)
    yield from hold_order(job, window, rows)
