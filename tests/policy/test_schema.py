"""The schema for editors, held against the loader by an independent validator."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from esfair.cli import app
from esfair.policy.loader import ConfigError, parse_config
from esfair.rescorers.registry import RESCORERS

ROOT = Path(__file__).parents[2]
FILES = {path.name: path.read_text() for path in sorted(ROOT.glob("config/*.yml"))}
BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
EXAMPLES = FILES | {f"reference {place}": text for place, text in enumerate(BLOCKS)}
POLICY = {
    "groups": {"g": {"field": "gender", "values": ["f"]}},
    "rescorer": {"type": "fair", "shares": {"g": 0.4}},
    "diagnostics": "full",
}


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"], catch_exceptions=False).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def with_setting(setting):
    """A valid file with one setting changed. `p.` stands for its policy."""
    own = yaml.safe_load(setting.removeprefix("p."))
    policy, top = (POLICY | own, {}) if setting.startswith("p.") else (POLICY, own)
    return {"upstream": "http://a", "policies": {"p": policy}} | top


def load(data):
    return parse_config(yaml.safe_dump(data), Path("p.yml"), {})


def with_variables(data):
    if isinstance(data, dict):
        return {key: v if key == "type" else with_variables(v) for key, v in data.items()}
    return list(map(with_variables, data)) if isinstance(data, list) else "${NAME}"


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_valid_also_with_a_variable_for_every_scalar(validator, name):
    data = yaml.safe_load(EXAMPLES[name])
    validator.validate(data)
    validator.validate(with_variables(data))


@pytest.mark.parametrize(
    "setting",
    [
        "upstream: [http://a, https://b]",
        "upstream: {url: 'http://a, http://b', verify: 'no', read_timeout: null}",
        "upstream: {urls: [http://a], connect_timeout: 0.5, read_timeout: 2M}",
        "listen: 9201",
        "listen: '[::1]:9201'",
        "admin: {address: '0.0.0.0:9202'}",
        "limits: {response_size: 32MiB, buffer_memory: 4096, client_timeout: 500ms}",
        "state: redis://host:6379/0",
        "decision_log: {path: log.ndjson, max_size: 1 GB, keep: 3}",
        "policies: {}",
        "p.indices: a, b",
        "p.window: null",
        "p.k: '10'",
        "p.mode: Shadow",
        "p.measures: all",
        "p.attention: [1, 0.5]",
        "p.groups: {g: {field: a, values: 1}, h: {field: a, gte: 2}, i: {all: 'g, h'}}",
        "p.groups: {g: {field: a, values: [true, null, 1.5]}}",
        "p.rescorer: {type: FAIR, shares: {g: Matching}, adjust: false}",
        "p.rescorer: {type: exposure, constraint: disparate_impact, groups: g}",
        "p.rescorer: {type: bounds, min_shares: {g: matching}, max_shares: null}",
        "p.rescorer: {type: amortized, half_life: 7d}",
        "p.rescorer: {type: mmr, field: title, lambda: 0.3}",
    ],
)
def test_short_forms_pass_both_the_loader_and_the_schema(validator, setting):
    load(with_setting(setting))
    validator.validate(with_setting(setting))


@pytest.mark.parametrize(
    "setting",
    [
        "polices: {}",
        "upstream: localhost:9200",
        "upstream: {verify: false}",
        "upstream: {url: http://a, urls: [http://b]}",
        "upstream: {url: http://a, verify: maybe}",
        "listen: localhost",
        "listen: {port: 9201}",
        "workers: 0",
        "limits: {response_size: large}",
        "decision_log: {keep: 3}",
        "p.name: p",
        "p.windw: 50",
        "p.k: many",
        "p.k: $K",
        "p.rollout: 50",
        "p.mode: dry",
        "p.time_budget: soon",
        "p.measures: [nonsense]",
        "p.groups: {g: {field: a}}",
        "p.groups: {g: {field: a, values: []}}",
        "p.groups: {g: {field: a, values: [f], lt: 3}}",
        "p.rescorer: fair",
        "p.rescorer: {shares: {g: 0.4}}",
        "p.rescorer: {type: fare, shares: {g: 0.4}}",
        "p.rescorer: {type: fair}",
        "p.rescorer: {type: fair, shares: {g: 40%}}",
        "p.rescorer: {type: fair, shares: {g: 0.4}, min_ratio: 1}",
        "p.rescorer: {type: exposure, constraint: parity}",
        "p.rescorer: {type: deltr, model: {weights: []}}",
    ],
)
def test_mistakes_fail_both_the_loader_and_the_schema(validator, setting):
    with pytest.raises(ConfigError):
        load(with_setting(setting))
    assert not validator.is_valid(with_setting(setting))


@pytest.mark.parametrize("name", RESCORERS)
def test_every_rescorer_refuses_an_unknown_key(validator, name):
    errors = validator.iter_errors(with_setting(f"p.rescorer: {{type: {name}, typo: 1}}"))
    assert "additionalProperties" in {error.validator for error in errors}
