import json

import numpy as np
import pytest
from typer.testing import CliRunner

from esfair.cli import app
from esfair.training.judgements import Judgements


@pytest.fixture
def judgements():
    """Generated judgements that mark the group down."""

    def generate(queries=6, items=30, seed=0):
        draw = np.random.default_rng(seed)
        rows = np.arange(queries * items)
        values = draw.normal(size=(len(rows), 2))
        protected = (draw.random(len(rows)) < 0.4).astype(np.uint8)
        labels = values @ [1, 0.5] - 1.5 * protected + draw.normal(0, 0.3, len(rows))
        return Judgements(("a", "b"), values, labels, protected, rows // items, rows)

    return generate


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs the command in a scratch folder. Its result has the `model` written to m.json."""
    monkeypatch.chdir(tmp_path)

    def train(arguments, status=0):
        result = CliRunner().invoke(app, ["train", *arguments.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        model = tmp_path / "m.json"
        result.model = json.loads(model.read_text()) if model.exists() else None
        return result

    return train
