"""What an operator sees of a running proxy."""

import json
import time

import psutil
from prometheus_client.parser import text_string_to_metric_families

from integration.support.web import Web


def metric(proxy, name, **labels):
    """The sum of the series that have these labels."""
    page = Web(proxy.process.admin_url).send("GET", "/metrics").data.decode()
    return sum(
        sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
        if sample.name == f"esfair_{name}" and labels.items() <= sample.labels.items()
    )


def log_records(proxy):
    lines = proxy.process.log.read_text().splitlines()
    return [json.loads(line) for line in lines if not line.startswith("esfair ")]


def workers(proxy):
    return psutil.Process(proxy.process.pid).children()


def eventually(probe, seconds=30):
    """The probe's first true answer, or its last. The limit only keeps a test from hanging."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return answer
