"""Files in each stored format, as the first version to write it left them, still open whole.

Never regenerate a file in `stored/`. A new format version gets a new one beside it.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
import yaml
from typer.testing import CliRunner

import esfair
from esfair.cli import app
from esfair.evidence.log.hashing import Hasher
from esfair.evidence.log.replay import replayed_page
from esfair.evidence.record import Record
from esfair.policy.loader import build_policy
from integration.support.people import by_merit

STORED = Path(__file__).with_name("stored")
POLICIES = yaml.safe_load((STORED / "policy.yml").read_text())["policies"]
LOG = STORED / "log-1.ndjson"
LOG_KEY = "the-key-of-the-stored-example-log"


def test_a_decision_log_is_reported_whole():
    result = CliRunner().invoke(app, ["report", str(LOG), "--format", "json"])
    searches = {name: p["searches"] for name, p in json.loads(result.stdout)["policies"].items()}
    assert searches == {"fair": 2, "exposure": 3, "amortized": 1}


def test_a_decision_log_replays_the_pages_that_were_served():
    records = msgspec.json.Decoder(Record).decode_lines(LOG.read_bytes())
    moved = [r for r in records if r.outcome == "reordered" and r.policy != "amortized"]
    assert len(moved) == 4
    for record in moved:
        policy = build_policy(record.policy, POLICIES[record.policy])
        page = replayed_page(record, policy, Hasher(LOG_KEY))
        assert page == list(map(int, record.replay.page.split()))


def test_a_ledgers_accounts_are_found_again_and_added_to(make_index, start_proxy, tmp_path):
    def accounts():
        return dict(database.execute("SELECT key, relevance FROM accounts"))

    make_index("t-stored", aliases=["t-stored-amortized"], shards=1)
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database:
        database.executescript((STORED / "ledger-1.sql").read_text())
        stored = accounts()
        proxy = start_proxy({"amortized": POLICIES["amortized"]}, state=str(tmp_path / "ledger.db"))
        response = proxy.search("t-stored-amortized", {"query": by_merit()})
        assert response["fairness"]["outcome"] == "reordered"  # a first round moves nothing here
        assert accounts() == pytest.approx({key: 2 * earned for key, earned in stored.items()})


def test_a_model_ranks_as_it_did():
    model, women = esfair.Deltr(model=STORED / "deltr-1.json"), [False, False, True]
    ranking = esfair.rerank([3, 2, 1], {"women": women}, model, features={"skill": [None, 4, 3]})
    assert ranking.order == [2, 1, 0]
