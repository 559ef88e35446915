"""The docs' links lead somewhere, and their examples work on generated data."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest
import xlsxwriter
from typer.testing import CliRunner

from esfair.cli import app
from esfair.demo.proxy import local_proxy
from esfair.policy.loader import parse_config
from integration.support.observing import eventually
from integration.support.people import PEOPLE, by_merit
from integration.support.web import Web

ROOT = Path(__file__).parent.parent
PAGES = {
    str(p.relative_to(ROOT)): p.read_text()
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
DOCUMENTED_URL = "http://localhost:9200"
TITLES = ["data analyst", "nurse", "designer"]


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands():
    """Those that end by themselves. The DELTR page's need its own file, and have their own test."""
    return [
        pytest.param(line, id=f"{page}: {line[:60]}")
        for page in PAGES
        for block in blocks("sh", page)
        for line in block.replace("\\\n", "").splitlines()
        if re.search(r"(^| )esfair (?!serve|train)", line.partition(" #")[0])
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_index, cluster):
    """The indices and files that the examples name, with a decision log from a real proxy."""
    folder = tmp_path_factory.mktemp("docs")
    documents = [
        person | {"title": TITLES[0] + " lead" * (person["number"] % 110 != 101)}
        if person["number"] % 10 == 1
        else person | {"title": TITLES[1 + person["number"] % 2]}
        for person in PEOPLE
    ]
    make_index("candidates", documents, {})
    make_index("people", [*PEOPLE, {"gender": "x"}], {})
    shutil.copytree(ROOT / "config", folder / "config")
    files = {
        "policy.yml": blocks("yaml", "README.md")[0] + blocks("yaml", "docs/decision-log.md")[0],
        "config/audited.yml": (ROOT / "config/audited.yml").read_text(),
        "queries.txt": "\n".join(TITLES),
        "search.json": '{"query": {"match": {"title": "nurse"}}}',
        "documents.csv": "id,x0,x1,x2\nd0,1,1,1\nd1,0.5,0.5,1\nd2,1,0,0.7\n",
        "departments.csv": "name,average_count,faculty,pub_count,department_size,region\n"
        + "".join(
            f"d{n},{n},{n * 7 % 40},{n % 9},{'SL'[n % 2]},{'NSE'[n % 3]}\n" for n in range(30)
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text.replace(DOCUMENTED_URL, cluster.url))
    with xlsxwriter.Workbook(folder / "applicants.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([("gender", "rating"), ("m", 3), ("f", 2)]):
            sheet.write_row(row, 0, cells)

    (folder / "serve.yml").write_text((folder / "policy.yml").read_text() + "listen: 0\n")
    log = folder / "logs/decisions.ndjson"
    with local_proxy(folder / "serve.yml") as proxy:
        Web(proxy.url).search("candidates")
        assert eventually(lambda: log.exists() and log.read_bytes().endswith(b"\n"))
    dated = re.sub(rb'"time":"[0-9-]+', b'"time":"2026-03-15', log.read_bytes())
    (folder / "decisions.ndjson").write_bytes(dated)
    return folder


@pytest.mark.parametrize("line", commands())
def test_a_command(folder, cluster, line):
    line = line.replace(DOCUMENTED_URL, cluster.url).partition(" | jq")[0]
    if line.startswith("esfair init"):
        line = line.replace("esfair init", f"esfair init --upstream {cluster.url}")
        line = line.replace("policy.yml", "proposed.yml")
    shell = f'esfair() {{ "{sys.executable}" -m esfair "$@"; }}\n{line}'
    environment = os.environ | {"ESFAIR_PASSWORD": "unchecked", "KEY": "unchecked"}
    result = subprocess.run(["bash", "-c", shell], cwd=folder, env=environment, capture_output=True)
    # Whether the generated data reaches a threshold says nothing about the example.
    allowed = (0, 3) if "--min-impact-ratio" in line else (0,)
    assert result.returncode in allowed, result.stdout + result.stderr
    assert b"Traceback" not in result.stderr


def run_esfair(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("pycon", page)])
def test_the_python_sessions(page):
    text = "\n".join(blocks("pycon", page))
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("line", [b.strip() for b in blocks("sh", "docs/demo.md")[1:]])
def test_the_demos_options(line, cluster, tmp_path):
    options = re.sub(r"--upstream \S+", "", line.split('"')[1]).split()
    rows = [f"singer,{'female' if n > 20 else 'male'},{50 - n}" for n in range(40)]
    (tmp_path / "people.csv").write_text("\n".join(["job,gender,popularity", *rows]))
    command = [sys.executable, "-m", "esfair", "demo", "--once", *options]
    command += ["--upstream", cluster.url, "--index", "t-docs-demo"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    cluster.send("DELETE", "/t-docs-demo")
    assert "Exposure" in result.stdout, result.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/responses.md"])
def test_a_responses_annotation(folder, page):
    [shown] = [json.loads(f"{{{block}}}")["fairness"] for block in blocks("json", page)]
    with local_proxy(folder / "serve.yml") as proxy:
        given = Web(proxy.url).search("candidates")["fairness"]
    assert shown.keys() <= given.keys()
    assert shown["groups"]["women"].keys() == given["groups"]["women"].keys()


def test_the_plugins_request(folder, start_proxy):
    [body] = blocks("json", "docs/plugin.md")
    assert start_proxy({}).search("candidates", json.loads(body))["fairness"]["satisfied"]


def test_an_audits_template(folder, tmp_path):
    template, queries = tmp_path / "search.json", tmp_path / "queries.csv"
    template.write_text(*blocks("json", "docs/audit.md"))
    queries.write_text("query,city\npython,oslo\nsales,lima\n")
    options = ["--config", folder / "policy.yml", "--template", template, "--format", "json"]
    assert json.loads(run_esfair("audit", queries, *options).stdout)["searches"] == 2


def test_the_wording_of_an_explanation(folder, tmp_path):
    def form(text):
        return re.sub(r"[0-9][0-9.]*[0-9]|[0-9]", "N", " ".join(text.split())).replace(
            "hits", "hit"
        )

    query = by_merit({"match": {"skills": "python java"}})
    (tmp_path / "body.json").write_text(json.dumps({"query": query}))
    (tmp_path / "p.yml").write_text((folder / "policy.yml").read_text().replace("0.4", "0.8"))
    options = ["--places", "--config", tmp_path / "p.yml", "--body", tmp_path / "body.json"]
    said = "".join(run_esfair("explain", n, n + 1, *options).stdout for n in (1, 3, 5))
    for shown in blocks("text", "docs/explain.md")[:2]:
        assert form(shown) in form(said)


def test_reranked_rows(tmp_path):
    [policy], [shown] = blocks("yaml", "docs/rerank.md"), blocks("text", "docs/rerank.md")
    header, *rows = [line.split(",", 2)[2] for line in shown.splitlines()]
    (tmp_path / "p.yml").write_text(policy)
    (tmp_path / "rows.csv").write_text("\n".join([header, *sorted(rows)]))
    options = ["--config", tmp_path / "p.yml", "--score", "rating"]
    assert run_esfair("rerank", tmp_path / "rows.csv", *options).stdout == shown


def test_the_mistakes_in_a_policy_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mistakes = "    windw: 50\n    on_error: ignore\n"
    Path("policy.yml").write_text(blocks("yaml", "README.md")[0] + mistakes)
    told = run_esfair("check", "--config", "policy.yml").stderr
    assert [told] == blocks("text", "docs/configuration.md")


def test_replaying_a_record(folder):
    [example] = blocks("python", "docs/decision-log.md")
    *steps, last = example.splitlines()
    script = "\n".join([*steps, f"page = {last}", "print(*page, '=', record.replay.page)"])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    replayed, recorded = output.split("=")
    assert replayed.split() == recorded.split() != []


@pytest.mark.parametrize(
    "settings",
    [b for page in ("docs/console.md", "docs/decision-log.md") for b in blocks("yaml", page)],
)
def test_a_part_of_a_policy_file(settings):
    whole = blocks("yaml", "README.md")[0]
    if settings.startswith("rescorer"):
        whole, settings = whole.partition("    rescorer")[0], indent(settings, "    ")
    names = dict.fromkeys(re.findall(r"\$\{(\w+)\}", settings), "a value that is long enough")
    assert parse_config(whole + settings, Path("policy.yml"), names).policies.keys() == {
        "candidates"
    }


@pytest.mark.parametrize("page", PAGES)
def test_the_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_starting_servers_from_a_script():
    [example] = blocks("python", "docs/development.md")
    output = subprocess.check_output([sys.executable, "-c", example], text=True)
    assert output.startswith("http://127.0.0.1:")
