"""Which index expressions a policy may name."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from esfair.policy.validation import expected, not_empty, problem, split_commas

_FORBIDDEN_CHARACTERS = '\\/?"<>|,#:'
_MAX_BYTES = 255


def unmet_naming_rule(expression: str) -> str | None:
    """The clusters' rule that a name, `pattern*`, `-exclusion` or `remote:index` breaks."""
    remote, colon, name = expression.removeprefix("-").partition(":")
    name = name.removeprefix("-") if colon else remote
    if not remote or name in ("", ".", ".."):
        return "an index name, alias or pattern"
    if name == "_all":
        return '"*" for every index'
    if not expression.isprintable() or set(remote + name) & set(_FORBIDDEN_CHARACTERS + " "):
        return f"an index name without spaces or any of {' '.join(_FORBIDDEN_CHARACTERS)}"
    if name[0] in "_-+":
        return "an index name that does not start with _, - or +"
    if len(name.encode()) > _MAX_BYTES:
        return f"an index name of at most {_MAX_BYTES} bytes"
    return None


def _check_expression(expression: str) -> str:
    if rule := unmet_naming_rule(expression):
        raise expected(rule)
    return expression


def _check_exclusions(expressions: tuple[str, ...]) -> tuple[str, ...]:
    if expressions[0].startswith("-"):
        raise problem('starts with an exclusion; put a pattern such as "*" before it')
    return expressions


Indices = Annotated[
    tuple[Annotated[str, AfterValidator(_check_expression)], ...],
    BeforeValidator(split_commas),
    AfterValidator(not_empty),
    AfterValidator(_check_exclusions),
]
