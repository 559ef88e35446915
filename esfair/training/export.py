"""Judgements as a LETOR file, which other learning-to-rank tools read."""

import json
from collections.abc import Iterator

import numpy as np

from esfair.tables import Table
from esfair.training.columns import Columns
from esfair.training.judgements import Judgements
from esfair.training.letor import COMMENT


def letor_lines(data: Judgements, table: Table, columns: Columns) -> Iterator[str]:
    """Each query's items, best first, with queries numbered from 1 in the file's order.

    The features of a LETOR file keep their numbers. Those of a table are numbered in the order
    given, with the protected flag last.
    """
    names = [*columns.features, table.find(columns.attribute)]
    values = np.column_stack([data.filled_values(), data.protected])
    numbered = columns.is_letor and names[-1].isdigit()
    numbers = [int(name) for name in names] if numbered else list(range(1, len(names) + 1))
    ascending = np.argsort(numbers).tolist()
    legend = {numbers[column]: names[column] for column in ascending}
    yield f"# Labels are positions after FA*IR. Feature {numbers[-1]} is 1 for the protected group."
    yield f"# Columns: {json.dumps(legend)}"
    for item in np.lexsort((-data.labels, data.queries)).tolist():
        row, source = values[item].tolist(), data.rows[item]
        features = " ".join(f"{numbers[column]}:{row[column]!r}" for column in ascending)
        comment = table.columns[COMMENT][source] if columns.is_letor else ""
        label, query = float(data.labels[item]), data.queries[item] + 1
        yield f"{label!r} qid:{query} {features} # {comment or f'row {source + 1}'}"
