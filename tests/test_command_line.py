"""What holds for every command."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter
from typer.testing import CliRunner

import esfair
from esfair.cli import app
from esfair.cli.config_file import load_config, read_config

POLICIES = """
policies:
  p:
    groups: {women: {field: sex, values: [f]}}
    rescorer: {type: fair, shares: {women: 0.4}}
"""


def run(arguments):
    return CliRunner().invoke(app, arguments.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.yml").write_text(f"upstream: http://cluster.invalid{POLICIES}")
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet("people")
        for number, row in enumerate([("id", "sex", "score"), ("a", "m", 2), ("b", "f", 1)]):
            sheet.write_row(number, 0, row)


# For each command: wrong input, and a job that fails for an outside cause. The cause is
# {port}, where nothing answers and nobody else can listen, or else a full disk.
STATUSES = {
    "init": (["i --protected f", "i --output no/p.yml"], "i --upstream http://127.0.0.1:{port}"),
    "check": (["-c t.csv"], "-c down.yml"),
    "serve": (["-c t.csv", "-c tls.yml"], "-c down.yml"),
    "audit": (
        ["absent.txt -c down.yml --search-field a", "q.txt -c tls.yml --search-field a"],
        "q.txt -c down.yml --search-field a",
    ),
    "tune": (
        ["q.txt -c down.yml --search-field a --setting alpha --values 7"],
        "q.txt -c down.yml --search-field a --setting alpha --values 0.1",
    ),
    "report": (["t.csv", "absent.log", "-c tls.yml", "t.csv --since never"], "-c down.yml"),
    "label": (["t.csv --score sex", "-c tls.yml --query a"], "-c down.yml --query a"),
    "explain": (["r1 nobody t.csv --score score"], "a b -c down.yml --query a"),
    "rerank": (
        ["t.csv -c p.yml --score sex", "t.csv -c p.yml --score score -o t.csv"],
        "t.csv -c p.yml --score score",
    ),
    "train": (
        ["t.csv --label score --feature x --field sex --protected nobody"],
        "t.csv --label score --feature x --field sex --protected f",
    ),
    "demo": (
        ["--upstream nowhere", "--data t.csv --field sex --protected nobody"],
        "--once --upstream http://127.0.0.1:{port}",
    ),
    "schema": (["--bogus"], ""),
}
NEED_NO_ADDRESS = ("rerank", "train", "schema")


@pytest.fixture
def port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("command", [one.callback.__name__ for one in app.registered_commands])
def test_wrong_input_gives_2_and_an_outside_cause_1(command, port):
    wrong, failing = STATUSES[command]
    rest = f"listen: {port}\ndecision_log: {{index: log, key: {'k' * 16}}}{POLICIES}"
    Path("down.yml").write_text(f"upstream: http://127.0.0.1:{port}\n{rest}")
    Path("tls.yml").write_text(
        f"upstream: {{url: 'https://127.0.0.1:{port}', ca_file: t.csv}}\n{rest}"
    )
    rows = [f"r{n},{'mf'[n % 2]},{n},{n % 7}" for n in range(20)]
    Path("t.csv").write_text("\n".join(["id,sex,score,x", *rows]))
    Path("q.txt").write_text("nurse")

    def status(arguments):
        words = f"{command} {arguments.format(port=port)}"
        is_disk_full = arguments == failing and command in NEED_NO_ADDRESS
        if not is_disk_full and command not in ("serve", "demo"):  # these take over the process
            return run(words).exit_code
        line = [sys.executable, "-m", "esfair", *words.split()]
        with Path("/dev/full" if is_disk_full else "out").open("w") as out:
            result = subprocess.run(line, stdout=out, stderr=subprocess.PIPE, text=True, timeout=60)
        assert "Traceback" not in result.stderr
        return result.returncode

    assert {arguments: status(arguments) for arguments in wrong} == dict.fromkeys(wrong, 2)
    assert status(failing) == 1


@pytest.mark.parametrize("arguments", ["rerank t.csv --score score", "check --offline"])
def test_a_reader_that_has_gone_is_no_failure(arguments, tmp_path):
    (tmp_path / "p.yml").write_text(f"upstream: http://127.0.0.1:1{POLICIES}")
    (tmp_path / "t.csv").write_text("sex,score\nf,1\nm,2")
    reading, writing = os.pipe()
    os.close(reading)
    line = [sys.executable, "-m", "esfair", *arguments.split(), "--config", "p.yml"]
    with os.fdopen(writing) as pipe:
        assert subprocess.call(line, cwd=tmp_path, stdout=pipe, stderr=pipe, timeout=60) == 0


def test_the_version_is_the_package_s():
    result = run("--version")
    assert (result.exit_code, result.stdout) == (0, f"esfair {esfair.__version__}\n")


def test_the_commands_are_declared_without_heavy_libraries():
    code = "import sys, esfair.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split()
    assert not {"aiohttp", "duckdb", "numpy", "pydantic", "redis", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    "command",
    [
        "rerank t.xlsx -c p.yml --score score",
        "label t.xlsx --score score",
        "explain a b t.xlsx --score score",
        "train t.xlsx --label score --field sex --protected f",
        "audit t.xlsx -c p.yml --search-field a",
        "tune t.xlsx -c p.yml --search-field a --setting alpha --values 0.1",
    ],
)
def test_the_sheet_reaches_the_reader(command):
    result = run(f"{command} --sheet absent")
    assert result.exit_code == 2
    assert "Cannot read t.xlsx" in result.stderr
    assert "'absent'" in result.stderr


@pytest.mark.parametrize("command", ["rerank", "label"])
@pytest.mark.parametrize("other", ["", "upstream: ${ESFAIR_TEST_UNSET}"])
def test_a_table_needs_only_the_policies(command, other):
    Path("p.yml").write_text(other + POLICIES)
    assert run(f"{command} t.xlsx -c p.yml --score score").exit_code == 0
    Path("p.yml").write_text(other + POLICIES.replace("0.4", "4") + "upstrem: x")
    refused = run(f"{command} t.xlsx -c p.yml --score score")
    assert refused.exit_code == 2
    assert [line.split(":")[1] for line in refused.stderr.splitlines()] == ["5", "6"]


def test_a_missing_extra_is_an_outside_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    result = run("label t.xlsx --score score")
    assert (result.exit_code, "pip install 'python-calamine" in result.stderr) == (1, True)


def test_a_command_has_a_read_time_out_even_if_the_proxy_has_none():
    path = Path("p.yml")
    assert read_config(path).upstream.read_timeout is None
    assert load_config(path).upstream.read_timeout == 60
    path.write_text("upstream: {url: http://cluster.invalid, read_timeout: 90}" + POLICIES)
    assert load_config(path).upstream.read_timeout == 90
