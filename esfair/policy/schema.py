"""A JSON Schema of the policy file for editors, generated from the models that read it.

Keys, types, words and defaults come from the models. This module adds only the other ways in
which a file may spell them, since an editor sees typed YAML where the models see text.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic.json_schema import JsonSchemaValue as Schema
from pydantic_core import core_schema as core

from esfair.measures.catalog import MEASURES
from esfair.policy.config import Config, DecisionLog, Listen, Upstream
from esfair.policy.groups import RangeGroup
from esfair.policy.policy import Policy
from esfair.rescorers.base import Rescorer
from esfair.rescorers.registry import RESCORERS

_VARIABLE = r"\$\{[A-Za-z_][A-Za-z0-9_]*\}"
_DECIMAL = r"[0-9]*\.?[0-9]+"
_TRUTH_WORDS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_TEXT: Schema = {"type": ["string", "number", "boolean"]}


def policy_file_schema() -> Schema:
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "esfair policy file"}


def _or_text(schema: Schema, pattern: str) -> Schema:
    """The value itself, text that spells it, or text that holds a variable."""
    return {"anyOf": [schema, {"type": "string", "pattern": f"^({pattern})$|{_VARIABLE}"}]}


def _any_case(words: Iterable[str]) -> str:
    """JSON Schema's patterns have no flag for this."""
    return "|".join("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in w) for w in words)


def _one_of(words: list[str]) -> Schema:
    return _or_text({"enum": words}, _any_case(words))


def _or_one_item(schema: Schema) -> Schema:
    return {"anyOf": [schema, _TEXT]}


def _measures() -> Schema:
    names = ["all", *MEASURES]
    name = f" *({_any_case(names)}) *"
    as_list = {"type": "array", "items": _one_of(names)}
    return {"anyOf": [as_list, _or_text({"enum": names}, f"{name}(,{name})*")]}


_DURATION = _or_text(
    {"type": "number", "exclusiveMinimum": 0}, f"{_DECIMAL} ?({_any_case(['ms', *'smhdw'])})?"
)

# By the name of a validator: what it reads in place of the field's type, or besides it.
_READS_INSTEAD: Mapping[str, Schema] = {
    "_load": _TEXT,
    "_parse_address": _or_text(
        {"type": "integer", "minimum": 0, "maximum": 65535}, r"(\[.+\]:|[^\s:/]+:)?[0-9]{1,5}"
    ),
    "_parse_duration": _DURATION,
    "_parse_size": _or_text({"type": "integer", "minimum": 1024}, f"{_DECIMAL} *[A-Za-z]*"),
    "_parse_state": _TEXT,
    "_seconds": _DURATION,
    "parse_measures": _measures(),
}
_READS_BESIDES: Mapping[str, Callable[[Schema], Schema]] = {
    "_group_names": _or_one_item,
    "_shares_by_group": lambda shares: {"anyOf": [shares, {"type": "null"}]},
    "as_list": lambda _: _or_one_item(
        {"type": "array", "minItems": 1, "items": {"anyOf": [_TEXT, {"type": "null"}]}}
    ),
    "split_commas": lambda items: _or_one_item(items | {"minItems": 1}),
}


def _with_short_form(section: Schema, short_form: Schema) -> Schema:
    """Unlike `anyOf`, a condition lets an editor point at the faulty key."""
    return {"if": {"type": "object"}, "then": section, "else": short_form}


def _exactly_one(*keys: str) -> Schema:
    return {"oneOf": [{"required": [key]} for key in keys]}


class _AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core.StringSchema) -> Schema:
        return super().str_schema(schema) | _TEXT

    def int_schema(self, schema: core.IntSchema) -> Schema:
        return _or_text(super().int_schema(schema), r"\+?[0-9][0-9_]*")

    def float_schema(self, schema: core.FloatSchema) -> Schema:
        return _or_text(super().float_schema(schema), rf"[+-]?{_DECIMAL}\.?([eE][+-]?[0-9]+)?")

    def bool_schema(self, schema: core.BoolSchema) -> Schema:
        return _or_text({"enum": [True, False, 1, 0]}, _any_case(_TRUTH_WORDS))

    def literal_schema(self, schema: core.LiteralSchema) -> Schema:
        return _one_of(schema["expected"])

    def default_schema(self, schema: core.WithDefaultSchema) -> Schema:
        written = self.generate_inner(schema["schema"])
        default = schema.get("default", ())
        if default is None:
            return self.get_flattened_anyof([written, {"type": "null"}])
        return written | {"default": default} if isinstance(default, str | int | float) else written

    def function_before_schema(self, schema: core.BeforeValidatorFunctionSchema) -> Schema:
        name = schema["function"]["function"].__name__
        if name in _READS_INSTEAD:
            return dict(_READS_INSTEAD[name])
        return _READS_BESIDES.get(name, dict)(super().function_before_schema(schema))

    def function_plain_schema(self, schema: core.PlainValidatorFunctionSchema) -> Schema:
        return dict(_READS_INSTEAD[schema["function"]["function"].__name__])

    def model_schema(self, schema: core.ModelSchema) -> Schema:
        model = schema["cls"]
        if model is Rescorer:
            return self._rescorer_by_type()
        section = super().model_schema(schema)
        section["description"] = section.get("description", "").partition("\n\n")[0]
        keys = section["properties"]
        if issubclass(model, Rescorer):
            keys["type"] = {}
        elif model is Policy:  # its name is the key that it stands under
            del keys["name"]
            section["required"].remove("name")
        elif model is RangeGroup:
            section["anyOf"] = [{"required": [bound]} for bound in keys if bound != "field"]
        elif model is DecisionLog:
            section |= _exactly_one("path", "index")
        elif model is Listen:
            return _with_short_form(section, keys["address"])
        elif model is Upstream:
            url = {"type": "string", "pattern": f"^{_any_case(['http'])}[sS]?://|{_VARIABLE}"}
            urls = {"anyOf": [url, {"type": "array", "minItems": 1, "items": url}]}
            keys.update(url=urls, urls=urls)
            section["required"].remove("urls")
            return _with_short_form(section | _exactly_one("url", "urls"), urls)
        return section

    def _rescorer_by_type(self) -> Schema:
        cases = [
            {
                "if": {
                    "required": ["type"],
                    "properties": {"type": {"pattern": f"^{_any_case([name])}$"}},
                },
                "then": self.generate_inner(kind.__pydantic_core_schema__),
            }
            for name, kind in RESCORERS.items()
        ]
        keys = {"type": _one_of(list(RESCORERS))}
        return {"type": "object", "required": ["type"], "properties": keys, "allOf": cases}
