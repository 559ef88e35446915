"""A policy's groups, read from a table's rows."""

import numpy as np
from numpy.typing import NDArray

from esfair.policy.policy import Policy
from esfair.tables import Table
from esfair.tables.table import _values_in


def memberships(table: Table, policy: Policy) -> dict[str, NDArray[np.object_]]:
    """For each group, a column of True, False, and None where the row does not say."""
    columns = [table.columns[table.find(field)] for field in policy.fields]
    kinds: dict[tuple[str, ...], int] = {}
    rows = [kinds.setdefault(cells, len(kinds)) for cells in zip(*columns, strict=True)]
    decided = [
        policy.memberships(dict(zip(policy.fields, map(_values_in, cells), strict=True)))
        for cells in kinds
    ]
    return dict(zip(policy.groups, np.array(decided, dtype=object)[rows].T, strict=True))
