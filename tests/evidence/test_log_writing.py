import asyncio
import json
import multiprocessing
import resource
import signal
from collections import Counter

import pytest

from esfair.evidence.log import writer
from esfair.evidence.log.file import LogFile, rotated_files
from esfair.evidence.log.hashing import Hasher, hasher_for
from esfair.evidence.log.opening import prepare_log
from esfair.evidence.log.writer import LogWriter
from esfair.evidence.report import build_report
from esfair.policy.loader import ConfigError, build_config, build_policy
from esfair.search.outcome import Outcome

POLICY = build_policy(
    "p",
    {
        "groups": {"women": {"field": "gender", "values": ["f"]}},
        "rescorer": {"type": "fair", "shares": {"women": 0.4}},
    },
)
OUTCOME = Outcome(POLICY, is_enforced=True)
SECRET = "sixteen letters or more"


def settings(decision_log):
    config = {"upstream": "http://unused", "policies": {}, "decision_log": decision_log}
    return build_config(config).decision_log


def writer_to(path):
    counts = Counter()
    return LogWriter(
        LogFile(path, 2**20), Hasher(SECRET), lambda r, n: counts.update({r: n})
    ), counts


def run_processes(work, count):
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=work, args=(number,)) for number in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(30)
    assert [process.exitcode for process in processes] == [0] * count


def test_processes_share_a_rotating_file_and_no_line_is_lost_or_torn(tmp_path):
    path = tmp_path / "log.ndjson"

    def work(process):
        for number in range(40):
            LogFile(path, 30_000).append(json.dumps([process, number, "x" * 9000]).encode() + b"\n")

    run_processes(work, 4)
    files = [*rotated_files(path), path]
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    for process in range(4):
        assert [number for owner, number, _ in lines if owner == process] == list(range(40))
    assert max(file.stat().st_size for file in files) <= 30_000


def test_keep_deletes_only_this_logs_oldest_parts(tmp_path):
    path, stranger = tmp_path / "log.ndjson", tmp_path / "log-2020.ndjson"
    stranger.touch()
    for number in range(6):
        LogFile(path, 2, keep=2).append(b"%d\n" % number)
    assert [file.read_text() for file in [*rotated_files(path), path]] == ["3\n", "4\n", "5\n"]
    assert stranger.exists()


def test_a_write_that_fails_halfway_leaves_nothing(tmp_path):
    path = tmp_path / "log.ndjson"
    path.write_text("first\n")

    def work(_):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
        with pytest.raises(OSError, match="too large"):
            LogFile(path, 1000).append(b"second\n" * 5)

    run_processes(work, 1)
    assert path.read_text() == "first\n"


async def test_a_torn_line_spoils_neither_the_next_record_nor_the_report(tmp_path):
    path = tmp_path / "log.ndjson"
    path.write_text('{"version":1,"time":"20')
    log, counts = writer_to(path)
    log.add(OUTCOME)
    await log.close(10)
    report = build_report([path])
    assert (report.searches, report.log.unreadable_lines, counts["written"]) == (1, 1, 1)


async def test_an_outage_fills_a_bounded_queue_which_is_written_afterwards(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "QUEUE_BYTES", 2000)
    path = tmp_path / "later" / "log.ndjson"
    log, counts = writer_to(path)
    for _ in range(100):
        log.add(OUTCOME)
    async with asyncio.timeout(10):
        while not counts["delayed"]:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    path.parent.mkdir()
    await log.close(10)
    assert 0 < counts["written"] == len(path.read_text().splitlines()) < 20
    assert counts["written"] + counts["dropped"] == 100


async def test_closing_gives_up_on_a_broken_log_and_counts_the_loss(tmp_path, caplog):
    log, counts = writer_to(tmp_path / "never" / "log.ndjson")
    for _ in range(3):
        log.add(OUTCOME)
    await log.close(0.05)
    assert (counts["written"], counts["dropped"], caplog.records[-1].records) == (0, 3, 3)


def test_proxies_that_start_at_once_agree_on_one_key(tmp_path):
    def work(number):
        hasher = hasher_for(settings({"path": tmp_path / "log"}))
        (tmp_path / f"{number}.hash").write_text(hasher(b"viewer", b"a"))

    run_processes(work, 6)
    [shared] = {file.read_text() for file in tmp_path.glob("*.hash")}
    assert hasher_for(settings({"path": tmp_path / "other"}))(b"viewer", b"a") != shared


def test_a_log_that_cannot_be_used_is_refused_at_the_start(tmp_path):
    with pytest.raises(ConfigError, match="Is a directory"):
        prepare_log(settings({"path": tmp_path}))
    (tmp_path / "log.key").write_text("")
    with pytest.raises(ConfigError, match="must hold a key"):
        prepare_log(settings({"path": tmp_path / "log"}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("log.ndjson", "needs one place"),
        ({"path": "a", "index": "b"}, "needs one place"),
        ({"path": None}, "has no value"),
        ({"index": "log"}, "needs a key"),
        ({"index": "logs-*", "key": SECRET}, "one index or alias"),
        ({"path": "a", "key": "hunter2"}, "16 characters"),
        ({"path": "a", "authorization": "hunter2"}, "of no use here"),
        ({"index": "a", "key": SECRET, "authorization": "hunter2\nX: y"}, "one line of ASCII"),
    ],
)
def test_mistakes_are_named_without_showing_secrets(given, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        settings(given)
    assert "hunter2" not in str(refusal.value)


def test_settings_print_no_secret():
    assert SECRET not in repr(settings({"index": "a", "key": SECRET, "authorization": SECRET}))
