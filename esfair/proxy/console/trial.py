"""Settings to try in place of a live policy's. They last for one request."""

from collections.abc import Mapping
from typing import Any

import yaml

from esfair.policy.document import Document
from esfair.policy.environment import NO_ENVIRONMENT
from esfair.policy.loader import ConfigError, build_policy
from esfair.policy.policy import Policy
from esfair.policy.syntax import UnreadableYamlError, compose
from esfair.policy.validation import did_you_mean, either
from esfair.proxy.console.form import FormError
from esfair.rescorers.deltr import Deltr

KEYS = ("rescorer", "k", "window", "groups", "attention", "sorted")
LIMITS = {"k": 100, "window": 500, "groups": 6}
_LONGEST_TEXT = 4000


def trial_policy(live: Policy, text: str) -> Policy:
    """The live policy with the keys in `text` replaced. Raises FormError."""
    if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return live
    kept = {key: getattr(live, key) for key in (*KEYS, "indices", "time_budget")}
    try:
        # This loader is lent no way to read files, so no model's path can be followed.
        policy = build_policy(live.name, kept | _read(text))
    except ConfigError as error:
        raise _mistake(str(error).replace(f"policies.{live.name}.", "")) from None
    sizes = {"k": policy.k, "window": policy.window, "groups": len(policy.groups)}
    if too_large := [key for key, most in LIMITS.items() if sizes[key] > most]:
        lines = [
            f"{key}: got {sizes[key]}, and a trial takes at most {LIMITS[key]}" for key in too_large
        ]
        raise _mistake("\n".join([*lines, "Lower it here, or use esfair audit for more."]))
    return policy


def settings_text(policy: Policy) -> str:
    """The keys that a trial can change, as a policy file would have them."""
    settings = policy.model_dump(mode="json", include=set(KEYS), exclude_none=True)
    rescorer = {"type": policy.rescorer.name, **settings["rescorer"]}
    if isinstance(policy.rescorer, Deltr):
        rescorer["model"] = "(the live model)"
    return _written({key: settings[key] for key in KEYS} | {"rescorer": rescorer})


def examples(policy: Policy) -> dict[str, str]:
    """Trials to start from, by the name on their button."""
    group = next(iter([*policy.rescorer.named_groups(), *policy.groups]))
    rescorers = {
        "FA*IR": {"type": "fair", "shares": {group: 0.5}, "alpha": 0.1},
        "Exposure": {"type": "exposure", "constraint": "demographic_parity", "groups": [group]},
        "Bounds": {"type": "bounds", "min_shares": {group: 0.4}},
        "Impact ratio": {"type": "bounds", "impact_ratio": 0.8, "groups": [group]},
    }
    sizes = {key: min(getattr(policy, key), LIMITS[key]) for key in ("k", "window")}
    return {name: _written({"rescorer": rescorer, **sizes}) for name, rescorer in rescorers.items()}


def _read(text: str) -> dict[str, Any]:
    if len(text) > _LONGEST_TEXT:
        raise _mistake(f"The trial settings take at most {_LONGEST_TEXT:,} characters.")
    try:
        document = Document(compose(text), NO_ENVIRONMENT)  # the server's own may hold secrets
    except UnreadableYamlError as error:
        raise _mistake(f"line {error.line}: {error}") from None
    if document.mistakes:
        raise _mistake("\n".join(f"line {one.line}: {one.text}" for one in document.mistakes))
    if not isinstance(document.data, dict):
        raise _mistake("Write keys with values, such as k: 10")
    for key in document.data:
        if key not in KEYS:
            raise _mistake(f"{key}: a trial changes only {either(KEYS)}{did_you_mean(key, KEYS)}")
    return document.data


def _written(settings: Mapping[str, object]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _mistake(message: str) -> FormError:
    return FormError("trial", message)
