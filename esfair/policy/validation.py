"""What the sections of the policy file share: a base class, short forms and ways to object.

No objection repeats the value it is about. The report adds that, because only the report knows
whether the value came from the environment and must stay out of sight.
"""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import PydanticCustomError

KeyPath = tuple[str | int, ...]
Objection = tuple[KeyPath, object, PydanticCustomError]  # where, about which value, and what

MAX_NAME_LENGTH = 64

# Go's typed Elasticsearch client does not skip over an unknown part of a response: it takes any
# of these words inside it for the response field of that name.
RESPONSE_FIELDS = frozenset(
    {
        "_clusters",
        "_scroll_id",
        "_shards",
        "aggregations",
        "fields",
        "hits",
        "max_score",
        "num_reduce_phases",
        "pit_id",
        "profile",
        "status",
        "suggest",
        "terminated_early",
        "timed_out",
        "took",
    }
)


class Section(BaseModel):
    """A mapping in the policy file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def expected(description: str) -> PydanticCustomError:
    """An objection that is reported as `got VALUE, expected DESCRIPTION`."""
    return PydanticCustomError("expected", "expected {text}", {"text": description})


def problem(sentence: str) -> PydanticCustomError:
    """An objection that is reported as it stands."""
    return PydanticCustomError("problem", "{text}", {"text": sentence})


def objections_below(objections: Iterable[Objection]) -> ValidationError:
    """Objections to parts of the value being validated, so that each gets its own line."""
    return ValidationError.from_exception_data(
        "policy file",
        [{"loc": path, "input": value, "type": error} for path, value, error in objections],
    )


def closest(word: object, choices: Collection[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=0.65)
    return by_folded[matches[0]] if matches else None


def either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def did_you_mean(word: object, choices: Collection[str]) -> str:
    """The end of a message, or nothing when no choice is close."""
    match = closest(word, choices)
    return f"; did you mean {match!r}?" if match else ""


def as_list(value: object) -> object:
    """Let one item stand for a list of one."""
    return [value] if isinstance(value, str | int | float) else value


def split_commas(value: object) -> object:
    """Let `a, b` stand for a list, which is the only way an environment variable can hold one."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def not_empty(items: Collection[object]) -> Collection[object]:
    if not items:
        raise problem("is empty; give at least one entry")
    return items


def fold_words(model: type[BaseModel], settings: Mapping[str, object]) -> dict[str, object]:
    """Put the model's fixed words in lower case, and leave the case of names and paths alone."""
    words = {key: _fixed_words(field.annotation) for key, field in model.model_fields.items()}
    return {key: _fold(value, words.get(key, set())) for key, value in settings.items()}


def _fixed_words(annotation: object) -> set[str]:
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {word for part in get_args(annotation) for word in _fixed_words(part)}


def _fold(value: object, words: set[str]) -> object:
    if words and isinstance(value, Mapping):
        return {key: _fold(item, words) for key, item in value.items()}
    return value.lower() if isinstance(value, str) and value.lower() in words else value


def _check_name(name: str) -> str:
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise problem(
            f"a name is 1 to {MAX_NAME_LENGTH} printable characters with no space at either end; "
            "rename it"
        )
    if name in RESPONSE_FIELDS:
        raise problem(
            "names appear in responses, where Go's Elasticsearch client would take this one for "
            "a field of the response; rename it"
        )
    return name


Name = Annotated[str, AfterValidator(_check_name)]
