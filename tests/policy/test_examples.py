"""The example files and the reference page stay true, and load through the commands' reader."""

import re
from pathlib import Path

import pytest
import typer

from esfair.cli.config_file import load_config
from esfair.policy.config import Config, Listen, Upstream
from esfair.policy.groups import AllGroup, RangeGroup, ValueGroup
from esfair.policy.policy import Policy
from esfair.rescorers.registry import RESCORERS

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "configuration.md").read_text()


def environment_for(text):
    return {
        name: "https://localhost:9200" if name.endswith(("_URL", "UPSTREAM")) else "1"
        for name in re.findall(r"\$\{(\w+)\}", text)
    }


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yml")), ids=lambda path: path.name)
def test_example_files_load(path, monkeypatch):
    for name, value in environment_for(path.read_text()).items():
        monkeypatch.setenv(name, value)
    assert load_config(path).policies


def test_examples_in_the_reference_load(parse):
    examples = re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)
    assert examples
    for example in examples:
        parse(example, **environment_for(example))


def test_the_reference_has_every_key():
    sections = [Config, Upstream, Listen, Policy, ValueGroup, RangeGroup, AllGroup]
    keys = {key for section in (*sections, *RESCORERS.values()) for key in section.model_fields}
    assert {key for key in keys if f"`{key}`" not in REFERENCE} == {"name"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, ": cannot read the policy file: No such file or directory"),
        ("upstream: http://a\npolicy: {}", ":2: policy: unknown key; did you mean 'policies'?"),
    ],
)
def test_commands_exit_with_status_2(tmp_path, capsys, content, message):
    path = tmp_path / "p.yml"
    if content:
        path.write_text(content)
    with pytest.raises(typer.Exit) as caught:
        load_config(path)
    assert caught.value.exit_code == 2
    assert capsys.readouterr() == ("", f"{path}{message}\n")
