import csv
import io
import random
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

import esfair
from esfair.cli import app

WOMEN = {"women": {"field": "gender", "values": ["f"]}}
FAIR = {"type": "fair", "shares": {"women": 0.5}, "adjust": False}
EXPOSURE = {"type": "exposure", "constraint": "demographic_parity"}
# FA*IR's table for p = 0.5 and alpha = 0.1 first asks for a protected row in the top 4.
PEOPLE = "id,gender,score\n005,f,1.5\n001,m,9\n002,m,8\n003,m,7\n004,m,6\n"
FAIR_ORDER = ["001", "002", "003", "005", "004"]


def policy(rescorer=FAIR, **settings):
    return {"groups": WOMEN, "rescorer": rescorer, **settings}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(options="--score score", table=PEOPLE, **policies):
        Path("t.csv").write_text(table)
        Path("p.yml").write_text(yaml.safe_dump({"policies": policies or {"people": policy()}}))
        arguments = f"rerank t.csv --config p.yml {options}".split()
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def column(result, name="id"):
    assert result.exit_code == 0, result.stderr
    return [row[name] for row in csv.DictReader(io.StringIO(result.stdout))]


def test_rows_come_with_both_ranks_and_a_summary(run):
    result = run()
    assert result.stdout == (
        "fair_rank,plain_rank,id,gender,score\n"
        "1,1,001,m,9\n2,2,002,m,8\n3,3,003,m,7\n4,5,005,f,1.5\n5,4,004,m,6\n"
    )
    assert "2 of 5 rows changed place" in result.stderr
    assert "Constraint: not met before, met after" in result.stderr


def test_an_untidy_file_gives_the_clean_files_order(run):
    untidy = "\ufeffApplicants\n\n" + PEOPLE.upper().replace(",", ";").replace(".", ",") + ";;\n"
    result = run(table=untidy)
    assert column(result, "ID") == FAIR_ORDER
    assert "line 1 is above the header" in result.stderr


@pytest.mark.parametrize("rescorer", [FAIR, EXPOSURE | {"constraint": "disparate_treatment"}])
def test_ascending_ranks_act_as_the_same_ranks_counted_down(run, rescorer):
    def table(scores):
        rows = zip("abcdef", "mmmmff", scores, strict=True)
        return "id,gender,score\n" + "\n".join(map(",".join, rows))

    up = run("--score score --ascending", table("123456"), people=policy(rescorer))
    down = run(table=table("654321"), people=policy(rescorer))
    assert (column(up), up.stderr) == (column(down), down.stderr)


def test_ascending_keeps_tiny_scores_apart(run):
    table = "id,gender,score\na,f,1\nb,f,2e-30\nc,f,1e-30\n"
    assert column(run("--score score --ascending", table)) == ["c", "b", "a"]


def test_the_seed_and_the_policys_settings_reach_the_library(run):
    draw = random.Random(0)
    scores = [round(draw.random(), 2) for _ in range(60)]
    women = [draw.random() > score for score in scores]
    rows = [f"{n},{'mf'[women[n]]},{scores[n]}" for n in range(60)]
    table = "\n".join(["id,gender,score", *rows])
    settings = {"k": 7, "window": 30, "attention": "geometric"}
    method = esfair.Exposure(constraint="demographic_parity")
    orders = set()
    for seed in range(8):
        result = run(f"--score score --seed {seed}", table, people=policy(EXPOSURE, **settings))
        expected = esfair.rerank(scores, {"women": women}, method, seed=seed, **settings).order
        assert column(result) == list(map(str, expected))
        orders.add(tuple(expected))
    assert len(orders) > 1


def test_each_query_is_ranked_apart(run):
    rows = PEOPLE.splitlines()[1:]
    mixed = [f"{query},{row}" for row in rows for query in ("nurse", "cook")]
    table = "\n".join(["q,id,gender,score", *mixed, "LAW,x,m,1"]).replace("nurse,002", "Nurse,002")
    result = run("--score score --by Q", table)
    assert column(result) == [*FAIR_ORDER, *FAIR_ORDER, "x"]
    assert column(result, "fair_rank") == list("12345123451")
    assert "met in 1 of 3 queries before, 3 after" in result.stderr


def test_queries_draw_independently(run):
    rows = [f"{query},{row}" for query in range(40) for row in ("m,2", "f,1")]
    table = "\n".join(["q,gender,score", *rows])
    result = run("--score score --by q", table, people=policy(EXPOSURE))
    assert 8 < column(result, "gender")[::2].count("f") < 32


def test_a_constraint_that_cannot_be_met_is_reported(run):
    result = run(table=PEOPLE.replace(",f,", ",w,"))
    assert "no row has 'f' in 'gender'. Its values are 'm', 'w'." in result.stderr
    assert "NOT met after" in result.stderr


def test_a_method_without_a_constraint_claims_none(run):
    result = run(people=policy({"type": "mmr", "field": "gender", "lambda": 0.1}))
    assert column(result)[:2] == ["001", "005"]
    assert "Constraint" not in result.stderr


def test_cells_and_headers_stay_text(run):
    table = "=id,gender,score,fair_rank\n=1+1,f,-1.5,x\n"
    assert run(table=table).stdout == (
        "fair_rank_2,plain_rank,'=id,gender,score,fair_rank\n1,1,'=1+1,f,-1.5,x\n"
    )
    assert column(run("--score score --verbatim", table), "=id") == ["=1+1"]


def test_one_of_several_policies_must_be_named(run):
    policies = {"strict": policy(), "loose": policy(k=3)}
    assert column(run("--score score --policy strict", **policies)) == FAIR_ORDER
    assert column(run("--score score --policy loose", **policies)) == sorted(FAIR_ORDER)
    for options in ("", "--policy other"):
        result = run(options, **policies)
        assert (result.exit_code, "strict" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "table", "rescorer", "cause"),
    [
        ("", PEOPLE, FAIR, "with --score. t.csv has 'id', 'gender', 'score'"),
        ("--score score", PEOPLE + "\n6,f,n/a", FAIR, "line 8: 'n/a' is not a number"),
        ("--score score", PEOPLE + "6,f,", FAIR, "line 7: the score is empty"),
        ("--score score", PEOPLE + "6,f,1e999", FAIR, "line 7: '1e999' is too large"),
        ("--score score --by gender", PEOPLE + "6,,1", FAIR, "line 7: the query is empty"),
        ("--score score", PEOPLE.replace("gender", "sex"), FAIR, "no column 'gender'"),
        ("--score score", PEOPLE, {"type": "amortized"}, "a file has none"),
        ("--score score", PEOPLE, {"type": "mmr", "field": "score"}, "holds single numbers"),
        ("--score score", "gender,score,a\nf,1,", {"type": "mmr", "field": "a"}, "is empty"),
        ("--score score --output none/o.csv", PEOPLE, FAIR, "there is no folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(run, options, table, rescorer, cause):
    result = run(options, table, people=policy(rescorer))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_output_goes_to_a_file_but_never_over_an_input(run):
    assert run("--score score --output out.csv").stdout == ""
    assert Path("out.csv").read_text() == run().stdout
    Path("link.csv").symlink_to("t.csv")
    for name in ("t.csv", "link.csv", "p.yml"):
        assert "it is an input" in run(f"--score score --output {name}").stderr
        assert Path("t.csv").read_text() == PEOPLE
    assert run("--score score --output out.xlsx").exit_code == 2


def test_a_closed_pipe_ends_quietly(run):
    run(table=PEOPLE + "6,f,1\n" * 50_000)
    command = [sys.executable, "-m", "esfair", "rerank", "t.csv", "--config=p.yml", "--score=score"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"fair_rank,")
        process.stdout.close()
        assert process.wait(60) == 0
        assert b"pipe" not in process.stderr.read().lower()
