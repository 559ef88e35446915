import pytest

from esfair.evidence.report import build_report
from tests.evidence.report.logs import lines


@pytest.fixture
def log(tmp_path):
    return tmp_path / "decisions.ndjson"


@pytest.fixture
def report_on(log):
    def build(records, **options):
        log.write_bytes(lines(records))
        return build_report([log], **options)

    return build
