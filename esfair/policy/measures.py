"""The `measures` key: which of `esfair.measures` a response should carry."""

from esfair.measures.catalog import MEASURES
from esfair.policy.validation import did_you_mean, either, expected, split_commas


def parse_measures(written: object) -> tuple[str, ...]:
    entries = split_commas(written)
    names = [str(n).lower() for n in (entries if isinstance(entries, list | tuple) else [entries])]
    for name in names:
        if name not in MEASURES and name != "all":
            if hint := did_you_mean(name, MEASURES):
                raise expected(f"names of measures{hint}")
            raise expected(f"all, or any of {either(MEASURES)}")
    return tuple(name for name in MEASURES if name in names or "all" in names)
