"""The files in deploy/ and the runbook, held against promtool and a live proxy's metrics."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from esfair.cli.config_file import read_config
from esfair.policy.config import Limits
from esfair.proxy.gate import PROBES
from esfair.search.reasons import NEVER_REJECTED
from integration.support.nginx import free_port
from integration.support.observing import eventually, metric
from integration.support.people import by_merit, fair_policy
from integration.support.web import Web

DEPLOY = Path(__file__).parent.parent / "deploy"
INDEX = "t-deploy-people"
GROUPS = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for group in GROUPS for rule in group["rules"]}
PANELS = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]
MANIFEST = {
    (resource["kind"], resource["metadata"]["name"]): resource
    for resource in yaml.safe_load_all((DEPLOY / "kubernetes.yml").read_text())
}
POD = MANIFEST["Deployment", "esfair"]["spec"]["template"]["spec"]


@pytest.fixture
def promtool(require):
    program = require(shutil.which("promtool"), "promtool, which comes with Prometheus, is absent")

    def run(*arguments, text=None):
        command = [program, *arguments]
        result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture(scope="module")
def metrics_page(make_index, start_proxy, cluster, tmp_path_factory):
    """From a proxy that has done everything that makes a series appear."""
    upstream = [cluster.url, f"http://127.0.0.1:{free_port()}"]
    policies = {'the "people"': fair_policy([make_index(INDEX)])}
    log = {"path": str(tmp_path_factory.mktemp("log") / "decisions.ndjson")}
    proxy = start_proxy(policies, upstream, admin="127.0.0.1:0", workers=2, decision_log=log)
    for body in ({"query": by_merit()}, {"size": 0}, b'{"query":' * 1000):
        proxy.send("POST", f"/{INDEX}/_search", body)
    os.kill(proxy.process.pid, signal.SIGHUP)
    assert eventually(lambda: metric(proxy, "reloads_total"))
    assert eventually(lambda: metric(proxy, "decision_records_total"))
    return Web(proxy.process.admin_url).send("GET", "/metrics").data.decode()


@pytest.fixture(scope="module")
def labels_of(metrics_page):
    families = text_string_to_metric_families(metrics_page)
    return {sample.name: set(sample.labels) for family in families for sample in family.samples}


def test_promtool_accepts_the_live_metrics(promtool, metrics_page):
    promtool("check", "metrics", text=metrics_page)


def test_every_alert_fires_when_it_should_and_only_then(promtool):
    promtool("check", "rules", "--lint-fatal", DEPLOY / "alerts.yml")
    promtool("test", "rules", DEPLOY / "alerts.test.yml")
    cases = yaml.safe_load((DEPLOY / "alerts.test.yml").read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == ALERTS.keys()
    ignored = re.search(r'reason!~"(.*?)"', ALERTS["EsfairSearchesSkipped"])[1]
    assert set(ignored.split("|")) == NEVER_REJECTED


def test_the_dashboards_queries_are_promql(promtool, tmp_path):
    rules = [
        {"record": f"panel:{number}", "expr": query.replace("$__rate_interval", "5m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_every_metric_and_label_that_a_query_names_exists(labels_of):
    for query in [*ALERTS.values(), *QUERIES]:
        names = set(re.findall(r"esfair_\w+", query))
        assert names <= labels_of.keys(), query
        known = {"job", "instance"}.union(*(labels_of[name] for name in names))
        groupings = re.findall(r"\b(?:by|on) \((.*?)\)", query)
        used = re.findall(r'(\w+)[=!]~?=?"', query) + re.findall(r"\w+", " ".join(groupings))
        assert set(used) <= known, query


def test_the_dashboard_and_the_runbook_leave_nothing_out(labels_of):
    def families(text):
        return {re.sub(r"_(bucket|sum|count)$", "", n) for n in re.findall(r"esfair_\w+", text)}

    runbook = (DEPLOY.parent / "docs" / "operations.md").read_text()
    section = runbook.partition("\n## Metrics\n")[2].partition("\n## ")[0]
    assert families(" ".join(labels_of)) == families(" ".join(QUERIES)) == families(section)
    assert set(re.findall(r"Esfair[A-Z]\w+", runbook)) == ALERTS.keys()
    assert all(f"`limits.{name}`" in runbook for name in Limits.model_fields)


@pytest.fixture
def deployed_config(tmp_path, monkeypatch):
    """The file that the container is told to serve, read with the variables that it is given."""
    [container] = POD["containers"]
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], "0123abcd")
    path = Path(container["args"][-1])
    [mount] = [m for m in container["volumeMounts"] if m["mountPath"] == str(path.parent)]
    assert "subPath" not in mount
    [volume] = [volume for volume in POD["volumes"] if volume["name"] == mount["name"]]
    files = MANIFEST["ConfigMap", volume["configMap"]["name"]]["data"]
    (tmp_path / path.name).write_text(files[path.name])
    return read_config(tmp_path / path.name)


def test_the_manifests_policy_loads_and_names_its_valkey(deployed_config):
    state = urlsplit(str(deployed_config.state))
    assert MANIFEST["Service", state.hostname]["spec"]["ports"][0]["port"] == state.port
    assert any(policy.rescorer.keeps_ledger for policy in deployed_config.policies.values())


def test_the_manifests_ports_probes_and_deadline_fit_its_policy(deployed_config):
    [container] = POD["containers"]
    addresses = {port["name"]: ("0.0.0.0", port["containerPort"]) for port in container["ports"]}
    [served] = MANIFEST["Service", "esfair"]["spec"]["ports"]
    assert addresses[served["targetPort"]] == deployed_config.listen.address
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("liveness", "readiness")]
    assert tuple(probe["path"] for probe in probes) == PROBES
    assert {addresses[probe["port"]] for probe in probes} == {deployed_config.admin.address}
    pause = float(container["lifecycle"]["preStop"]["exec"]["command"][-1])
    assert pause + deployed_config.limits.drain_timeout < POD["terminationGracePeriodSeconds"]
