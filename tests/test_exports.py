import subprocess
import sys

import esfair


def modules_after(code):
    script = f"import sys, esfair; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_public_names():
    names = {
        "Amortized",
        "Bounds",
        "Deltr",
        "Exposure",
        "Fair",
        "Ledger",
        "MMR",
        "Ranking",
        "__version__",
        "m_table",
        "measures",
        "rerank",
    }
    assert set(esfair.__all__) == names <= set(dir(esfair))
    assert all(getattr(esfair, name) for name in names)
    assert not hasattr(esfair, "rerenk")


def test_importing_the_package_loads_nothing_heavy():
    assert not modules_after("esfair.__version__") & {"numpy", "pydantic"}


def test_ranking_needs_no_scipy():
    assert "scipy" not in modules_after(
        "esfair.m_table(20, 0.5); "
        "esfair.rerank([3, 2, 1], {'a': [0, 1, 0], 'b': [0, 0, 1]}, "
        "esfair.Exposure(constraint='disparate_impact'))"
    )
