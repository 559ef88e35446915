"""What holds for every command."""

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
    assert result.exit_code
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


def test_a_command_has_a_read_time_out_even_if_the_proxy_has_none():
    path = Path("p.yml")
    assert read_config(path).upstream.read_timeout is None
    assert load_config(path).upstream.read_timeout == 60
    path.write_text("upstream: {url: http://cluster.invalid, read_timeout: 90}" + POLICIES)
    assert load_config(path).upstream.read_timeout == 90
