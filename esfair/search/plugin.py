"""The `fair_rescorer` of the FA*IR plugin for Elasticsearch 6, as a policy for one request."""

from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct, convert, json

from esfair.policy.loader import build_policy
from esfair.policy.mistakes import ConfigError
from esfair.policy.policy import Policy
from esfair.rescorers.order import DEFAULT_WINDOW
from esfair.search import codec
from esfair.search.codec import Members

PLUGIN_POLICY = "fair_rescorer"
# A request chooses these, so they bound the work that any caller can cause.
MAX_WINDOW_SIZE = 400
MAX_LOOKUP = 1000

Probability = Annotated[float, Meta(ge=0.001, le=0.999)]
TableSize = Annotated[int, Meta(ge=1, le=MAX_WINDOW_SIZE)]
_Text = Annotated[str, Meta(max_length=256)]
_STAGES = json.Decoder(list[Raw])


class PluginError(Exception):
    """A request for the plugin that cannot be honoured. The message says why."""


class _Settings(Struct, frozen=True, forbid_unknown_fields=True):
    protected_key: _Text
    protected_value: _Text | bool | int | float
    min_proportion_protected: Probability = 0.5
    significance_level: Probability = 0.1
    proportion_strategy: Literal["fixed", "variable"] = "fixed"
    lookup_for_measuring_proportion: Annotated[int, Meta(ge=1, le=MAX_LOOKUP)] = 100
    on_few_protected_elements: Literal["proceed", "abort"] = "proceed"


class PluginRescorer(Struct, frozen=True, forbid_unknown_fields=True):
    fair_rescorer: _Settings
    window_size: TableSize = 10  # the cluster's default for any rescorer

    @property
    def share_depth(self) -> int | None:
        settings = self.fair_rescorer
        is_variable = settings.proportion_strategy == "variable"
        return settings.lookup_for_measuring_proportion if is_variable else None

    @property
    def aborts(self) -> bool:
        return self.fair_rescorer.on_few_protected_elements == "abort"

    def policy(self) -> Policy:
        return _policy(self)


def take_plugin_rescorer(body: Members) -> PluginRescorer | None:
    """Remove the plugin's stage from `rescore`, which no cluster knows. Raises PluginError."""
    rescore = bytes(body.get("rescore", b""))
    if b'"fair_rescorer"' not in rescore:
        return None
    try:
        stages = codec.decode(rescore, _STAGES) if rescore.startswith(b"[") else [Raw(rescore)]
        values: list[Any] = [codec.value_of(stage) for stage in stages]
        ours = [isinstance(value, dict) and PLUGIN_POLICY in value for value in values]
        if not any(ours):
            return None
        if any(ours[:-1]):
            raise ValueError("it must be the last stage of `rescore`, and appear once")
        requested = convert(values[-1], PluginRescorer, strict=False)
        requested.policy()
    except (ValueError, ConfigError) as error:
        raise PluginError(f"Bad `fair_rescorer`: {error}") from error
    del body["rescore"]
    if stages[:-1]:
        body["rescore"] = codec.raw(stages[:-1])
    return requested


@lru_cache(maxsize=256)
def _policy(requested: PluginRescorer) -> Policy:
    settings = requested.fair_rescorer
    share = "matching" if requested.share_depth else settings.min_proportion_protected
    group = {"field": settings.protected_key, "values": [settings.protected_value]}
    rescorer = {
        "type": "fair",
        "shares": {"protected": share},
        "alpha": settings.significance_level,
    }
    return build_policy(
        PLUGIN_POLICY,
        {
            "groups": {"protected": group},
            "k": requested.window_size,
            "window": max(DEFAULT_WINDOW, requested.window_size, requested.share_depth or 0),
            "rescorer": rescorer,
        },
    )
