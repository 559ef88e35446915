from pathlib import Path

import pytest

from esfair.policy.loader import ConfigError, build_config, parse_config

POLICY = {
    "groups": {"women": {"field": "gender", "values": ["f"]}},
    "rescorer": {"type": "fair", "shares": {"women": 0.4}},
}


@pytest.fixture
def parse():
    return lambda text, **environ: parse_config(text, Path("p.yml"), environ)


@pytest.fixture
def mistakes(parse):
    def mistakes(text, **environ):
        with pytest.raises(ConfigError) as caught:
            parse(text, **environ)
        return str(caught.value).split("\n")

    return mistakes


@pytest.fixture
def policy_file():
    """A file with the policy `jobs`: groups on line 4, rescorer on 5, other keys from 6."""

    def policy_file(**keys):
        keys = {
            "groups": "{women: {field: gender, values: [f]}}",
            "rescorer": "{type: fair, shares: {women: 0.4}}",
            **keys,
        }
        lines = "".join(f"    {key}: {value}\n" for key, value in keys.items())
        return f"upstream: http://localhost:9200\npolicies:\n  jobs:\n{lines}"

    return policy_file


@pytest.fixture
def build_policy():
    def build_policy(name="jobs", **keys):
        data = {"upstream": "http://localhost:9200", "policies": {name: POLICY | keys}}
        return build_config(data).policies[name]

    return build_policy
