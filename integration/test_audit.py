"""`esfair audit` and `esfair tune` on generated people, and on Zehlike et al.'s XING lists."""

import csv
import json

import pytest
import yaml
from typer.testing import CliRunner

from esfair.cli import app
from esfair.cli.config_file import read_config
from integration.support.people import PEOPLE, SKILLS, WOMEN, by_merit, exposure_policy, fair_policy
from integration.support.servers import forward_to, http_server
from integration.support.web import hits

INDEX = "t-audit-people"
TEMPLATE = {"query": by_merit({"match": {"skills": "{{query}}"}})}
FAIR = fair_policy([INDEX])
# Women among the first ten and in the whole list, and the list's length.
XING = {"economist": (1, 11, 40), "Market Research Analyst": (8, 23, 40), "Copywriter": (1, 11, 37)}


@pytest.fixture(scope="module", autouse=True)
def _people(make_index):
    make_index(INDEX)


@pytest.fixture
def esfair(tmp_path, cluster_url):
    def run(command, *options, policy=FAIR, queries=SKILLS, template=TEMPLATE, **settings):
        config = {"upstream": cluster_url, "policies": {"p": policy}, **settings}
        (tmp_path / "policy.yml").write_text(yaml.safe_dump(config))
        file = tmp_path / ("queries.txt" if template else "queries.ndjson")
        file.write_text("\n".join(queries if template else map(json.dumps, queries)))
        arguments = [command, file, "--config", tmp_path / "policy.yml", *options]
        if template:
            (tmp_path / "template.json").write_text(json.dumps(template))
            arguments += ["--template", tmp_path / "template.json"]
        if command == "audit":
            arguments += ["--format", "json"]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


def figures(result):
    return json.loads(result.stdout)["policies"]["p"]


def pooled_ratio(tables):
    """Mantel-Haenszel, from (members shown, members, others shown, others) for each search."""
    above = sum(a * m / (n + m) for a, n, _, m in tables)
    return above / sum(b * n / (n + m) for _, n, b, m in tables)


def test_the_figures_are_those_of_a_proxys_pages(esfair, start_proxy, cluster):
    ratio = figures(esfair("audit"))["groups"]["women"]["impact_ratio"]
    for order, web in (("before", cluster), ("after", start_proxy({"p": FAIR}))):
        tables = []
        for skill in SKILLS:
            page = web.search(INDEX, {"query": by_merit({"match": {"skills": skill}})})
            shown = [hit["_source"].get("gender") for hit in hits(page)]
            pool = [person.get("gender") for person in PEOPLE if skill in person["skills"].split()]
            tables.append([among.count(sex) for sex in "fm" for among in (shown, pool)])
        assert ratio[order] == pytest.approx(pooled_ratio(tables), abs=1e-4)


@pytest.mark.parametrize(
    ("field", "value", "reads_documents"), [("gender", "f", False), ("jobs.title", "law", True)]
)
def test_documents_are_read_only_if_needed(esfair, cluster, field, value, reads_documents):
    policy = fair_policy([INDEX], groups={"g": {"field": field, "values": [value]}})
    with http_server(forward_to(cluster.url)) as server:
        lean = esfair("audit", policy=policy, upstream=server.url)
    searches = [request.body for request in server.requests if "_search" in request.target]
    assert any(b"_none_" not in body for body in searches) == reads_documents
    whole = esfair("audit", policy=policy, template=TEMPLATE | {"explain": False})
    assert lean.exit_code == whole.exit_code == 0
    ratios = [figures(result)["groups"]["g"]["impact_ratio"] for result in (lean, whole)]
    assert ratios[0]["before"] == pytest.approx(ratios[1]["before"])
    assert ratios[0]["after"] == pytest.approx(ratios[1]["after"])


def test_the_talks_xing_lists(esfair, make_index, shared_data):
    with (shared_data / "xing.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["query"] in XING]
    profiles = [{"job": r["query"], "sex": r["sex"], "merit": 1 / int(r["rank"])} for r in rows]
    index = make_index("t-audit-xing", profiles, {})
    policy = fair_policy([index], "matching", {"women": {"field": "sex", "values": ["f"]}})
    template = {"query": by_merit({"term": {"job.keyword": "{{query}}"}})}
    tables = {job: (top, all_, 10 - top, n - all_) for job, (top, all_, n) in XING.items()}
    for jobs in (*[[job] for job in XING], list(XING)):
        result = esfair("audit", policy=policy, queries=jobs, template=template)
        women = figures(result)["groups"]["women"]
        expected = pooled_ratio([tables[job] for job in jobs])
        assert women["impact_ratio"]["before"] == pytest.approx(expected, abs=1e-4)
        assert women["impact_ratio"]["after"] >= women["impact_ratio"]["before"]
        assert women["few_queries"]
    assert {query["text"] for query in women["worst_queries"]} >= {"economist", "Copywriter"}


def test_thresholds_set_the_exit_status(esfair):
    ratio = figures(esfair("audit"))["groups"]["women"]["impact_ratio"]
    between = (ratio["before"] + ratio["after"]) / 2
    assert esfair("audit", "--min-impact-ratio", between).exit_code == 0
    missed = esfair("audit", "--min-impact-ratio", between, "--plain")
    assert (missed.exit_code, "women before reordering" in missed.stderr) == (3, True)
    assert esfair("audit", "--max-impact-ratio", between).exit_code == 3
    assert esfair("audit", "--min-ndcg", 1).exit_code == 3
    assert esfair("audit", "--group", "men").exit_code == 2


def test_what_was_not_measured_never_passes_in_silence(esfair):
    good = {"query": by_merit()}
    queries = [good, {"label": "typo", "query": {"mach": {}}}, good | {"sort": "age"}]
    result = esfair("audit", queries=queries, template=None)
    assert result.exit_code == 1
    assert "'typo': The cluster answered 400" in result.stderr
    assert (figures(result)["skipped"], figures(result)["outcomes"]["failed"]) == (
        {"field_sort": 1},
        1,
    )
    assert esfair("audit", "--max-unmeasured", 2, queries=queries, template=None).exit_code == 0
    assert esfair("audit", queries=["nobody"]).exit_code == 1
    partly = esfair("audit", queries=["sql", "nobody"])
    assert "matched nothing: 1, such as 'nobody'" in partly.stderr
    assert esfair("audit", "--index", "t-audit-absent").exit_code == 1
    assert esfair("audit", policy=fair_policy(["t-audit-none*"])).exit_code == 1
    uncovered = esfair("audit", "--index", INDEX, policy=fair_policy(["t-audit-none*"]))
    assert (uncovered.exit_code, "covers no index" in uncovered.stderr) == (1, True)


def test_credentials_are_sent_and_a_refusal_stops_the_audit(esfair, monkeypatch):
    monkeypatch.setenv("ESFAIR_AUTHORIZATION", "ApiKey wrong-key")
    with http_server(lambda _, handler: handler.reply(401, b"{}")) as server:
        result = esfair("audit", upstream=server.url)
    assert {request.headers["Authorization"] for request in server.requests} == {"ApiKey wrong-key"}
    assert (result.exit_code, result.stdout) == (1, "")
    assert "401" in result.stderr
    assert "wrong-key" not in result.stderr


def test_viewers_are_seeded(esfair):
    policy = exposure_policy([INDEX])
    first, again, other = (
        figures(esfair("audit", "--viewers", 7, "--seed", seed, policy=policy))
        for seed in (1, 1, 2)
    )
    assert first["searches"] == 7 * len(SKILLS)
    exposures = [
        run["groups"]["women"]["exposure"]["share"]["after"] for run in (first, again, other)
    ]
    assert exposures[0] == pytest.approx(exposures[1])
    assert exposures[0] != pytest.approx(exposures[2])


def test_the_live_ledger_and_log_are_left_alone(esfair, tmp_path):
    policy = FAIR | {"rescorer": {"type": "amortized"}}
    live = {"state": "live/ledger.db", "decision_log": {"path": "live/log.ndjson"}}
    (tmp_path / "live").mkdir()
    result = esfair("audit", "--viewers", 3, policy=policy, **live)
    assert (result.exit_code, list((tmp_path / "live").iterdir())) == (0, [])
    assert figures(result)["outcomes"]["reordered"] > 0


def test_tune_fetches_each_window_once_and_prints_the_policy_it_measured(esfair, cluster, tmp_path):
    sweep = ["--setting", "shares.women", "--values", "0.3:0.7:0.2", "--min-ndcg", 0.9]
    with http_server(forward_to(cluster.url)) as server:
        result = esfair("tune", *sweep, "--output", tmp_path / "tune.html", upstream=server.url)
    assert sum("_search" in request.target for request in server.requests) == len(SKILLS)

    ratios = {}
    for share in (0.3, 0.5, 0.7):
        audited = figures(esfair("audit", policy=fair_policy([INDEX], share)))
        ratio = audited["groups"]["women"]["impact_ratio"]["after"]
        [row] = [line for line in result.stderr.splitlines() if line.split()[:1] == [str(share)]]
        assert row.split()[-1] == f"{ratio:.2f}"
        if audited["relevance"]["mean_ndcg"] >= 0.9:
            ratios[share] = min(ratio, 1 / ratio)
    assert ["shares.women", "NDCG", "met", "women"] in map(str.split, result.stderr.splitlines())
    (tmp_path / "chosen.yml").write_text(result.stdout)
    chosen = read_config(tmp_path / "chosen.yml").policies["p"]
    assert chosen.rescorer.shares == {"women": max(ratios, key=ratios.get)}
    assert "<svg" in (tmp_path / "tune.html").read_text()


@pytest.mark.parametrize(
    ("setting", "values", "message"),
    [
        ("alhpa", "0.1", "did you mean 'alpha'"),
        ("k", "10,20", "Only its rescorer's keys can be tuned"),
        ("shares", "0.1", "--setting shares.women"),
        ("shares.women", "0.5,7", "With shares.women: 7 the policy is not valid"),
        ("alpha", "0.1:0.2:0", "Write --values like"),
    ],
)
def test_tune_refuses_a_sweep_that_makes_no_policy(esfair, setting, values, message):
    result = esfair("tune", "--setting", setting, "--values", values)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_group_that_is_only_measured_does_not_decide_the_tuning(esfair):
    groups = WOMEN | {"best": {"field": "merit", "gt": 9}}
    sweep = ["--setting", "shares.women", "--values", "0.3:0.9:0.2", "--min-ndcg", 0.5]
    policy = fair_policy([INDEX], groups=groups)
    chosen = esfair("tune", *sweep, policy=policy).stdout
    assert chosen == esfair("tune", *sweep, "--group", "women", policy=policy).stdout
    assert chosen != esfair("tune", *sweep, "--group", "best", policy=policy).stdout


@pytest.mark.parametrize(("share", "is_useless"), [(0.01, True), (0.5, False)])
def test_tune_says_when_its_choice_is_no_better_than_the_plain_order(esfair, share, is_useless):
    result = esfair("tune", "--setting", "shares.women", "--values", share, "--min-ndcg", 0.5)
    assert ("no nearer to 1" in result.stderr) == is_useless
