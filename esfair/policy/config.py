"""The whole policy file: where the cluster is, where the proxy listens, and the policies."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv6Address
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ByteSize,
    Field,
    PlainValidator,
    SecretStr,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from esfair.policy.durations import Duration
from esfair.policy.indices import unmet_naming_rule
from esfair.policy.policy import Policy, with_name
from esfair.policy.state import DEFAULT_FILE, RedisUrl, redis_url
from esfair.policy.validation import Section, expected, not_empty, problem, split_commas

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 9201
MAX_WORKERS = 64
SHORTEST_KEY = 16

_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>.+)\]|(?P<host>[\w.-]+)):)?(?P<port>[0-9]{1,5})")


def _locate_file(file: object, info: ValidationInfo) -> Path:
    if not isinstance(file, str | Path) or not str(file).strip() or "\0" in str(file):
        raise expected("the path of a file")
    return Path(info.context["folder"] if info.context else "", file)


def _parse_size(size: object) -> int:
    try:
        return int(TypeAdapter(Annotated[ByteSize, Field(ge=1024)]).validate_python(size))
    except ValueError:
        raise expected("a size of at least 1KiB, such as 32MiB") from None


def _parse_state(state: object, info: ValidationInfo) -> Path | RedisUrl:
    return redis_url(state) or _locate_file(state, info)


def _check_url(url: str) -> str:
    # None of these messages shows the URL: even a malformed one may hold a password.
    if "@" in url:
        raise problem(
            "the URL holds credentials, but esfair acts with those of each caller; "
            "remove them here and give them to the client"
        )
    if "?" in url or "#" in url:
        raise problem("the URL has a query or fragment; remove everything from the ? or #")
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        raise problem(
            "the URL's host or port is malformed; write it like http://host:9200"
        ) from None
    if parts.scheme not in ("http", "https"):
        raise problem("the URL must start with http:// or https://, like http://localhost:9200")
    if not has_address or " " in url or not url.isprintable():
        raise problem("the URL needs a host and no spaces; write it like http://host:9200")
    return parts.geturl().rstrip("/")


def _parse_address(address: object) -> tuple[str, int]:
    objection = expected('HOST:PORT, "[::1]:PORT" or a port alone, from 0 to 65535')
    match = _ADDRESS.fullmatch(str(address))
    if not match or int(match["port"]) > 65535:
        raise objection
    try:
        host = str(IPv6Address(match["ipv6"])) if match["ipv6"] else match["host"]
    except ValueError:
        raise objection from None
    return host or LOOPBACK, int(match["port"])


File = Annotated[Path, BeforeValidator(_locate_file)]
Url = Annotated[str, AfterValidator(_check_url)]


class _Endpoint(Section):
    """One side of the proxy, with the certificate that esfair presents there."""

    cert_file: File | None = None
    key_file: File | None = None

    @model_validator(mode="after")
    def _check_key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise problem("has a key_file without its certificate; add cert_file")
        return self


class Upstream(_Endpoint):
    """The cluster's nodes and how to connect to them. Time-outs are in seconds."""

    urls: Annotated[tuple[Url, ...], BeforeValidator(split_commas), AfterValidator(not_empty)] = (
        Field(validation_alias=AliasChoices("urls", "url"))
    )
    ca_file: File | None = None
    verify: bool = True
    connect_timeout: Duration = 5.0
    read_timeout: Duration | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, settings: object) -> object:
        if not isinstance(settings, Mapping | Upstream | str | list | tuple):
            raise expected("a URL such as http://localhost:9200")
        return settings if isinstance(settings, Mapping | Upstream) else {"urls": settings}


class Listen(_Endpoint):
    """The proxy's own address. With a certificate it serves HTTPS."""

    address: Annotated[tuple[str, int], BeforeValidator(_parse_address)] = (LOOPBACK, DEFAULT_PORT)

    @property
    def host(self) -> str:
        return self.address[0]

    @property
    def port(self) -> int:
        return self.address[1]

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, settings: object) -> object:
        return settings if isinstance(settings, Mapping | Listen) else {"address": settings}


class Console(Section):
    """What the web page's form starts with."""

    query: str = ""
    search: str = ""

    @field_validator("search", mode="before")
    @classmethod
    def _check_search(cls, search: object) -> object:
        # JSON in a string, because this file's own scalars are all read as text.
        with suppress(ValueError, RecursionError):
            if isinstance(search, str) and isinstance(json.loads(search), dict):
                return search
        raise problem("""must be a JSON object in quotes, such as '{"query": {"match_all": {}}}'""")


class Limits(Section):
    """What one worker takes on. Times are in seconds."""

    concurrency: Annotated[int, Field(ge=1)] = 512
    batch_items: Annotated[int, Field(ge=1)] = 1000
    response_size: Annotated[int, BeforeValidator(_parse_size)] = 32 * 2**20
    buffer_memory: Annotated[int, BeforeValidator(_parse_size)] = 128 * 2**20
    client_timeout: Duration = 75.0  # longer than load balancers keep an idle connection
    drain_timeout: Duration = 20.0  # shorter than the 30 that Kubernetes allows


class DecisionLog(Section):
    """Where each covered search is recorded: in the file at `path`, or in an `index`."""

    path: File | None = None
    index: str | None = None
    key: SecretStr | None = None
    query_text: bool = False
    max_size: Annotated[int, BeforeValidator(_parse_size)] = 256 * 2**20
    keep: Annotated[int, Field(ge=1)] | None = None
    authorization: SecretStr | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, settings: object) -> object:
        if not isinstance(settings, Mapping) or ("path" in settings) == ("index" in settings):
            raise problem("needs one place to write to: {path: FILE} or {index: NAME}")
        own = ("path", "max_size", "keep") if "path" in settings else ("index", "authorization")
        valid = (*own, "key", "query_text")
        if not settings[own[0]]:
            raise problem(f"{own[0]} has no value; give one")
        if not settings.keys() <= set(valid):
            raise problem(f"has a key of no use here; the keys are {', '.join(valid)}")
        if "index" in settings and not settings.get("key"):
            raise problem("an index needs a key that all machines share; add key: ${NAME}")
        return settings

    @field_validator("index")
    @classmethod
    def _check_index(cls, index: str) -> str:
        if unmet_naming_rule(index) or index != index.lower() or set(index) & set("*:"):
            raise expected("the name of one index or alias, in lower case")
        return index

    @field_validator("key", mode="before")
    @classmethod
    def _check_key(cls, key: object) -> object:
        if not isinstance(key, str) or len(key) < SHORTEST_KEY:
            raise problem(f"needs {SHORTEST_KEY} characters or more; try: openssl rand -hex 32")
        return key

    @field_validator("authorization", mode="before")
    @classmethod
    def _check_authorization(cls, value: object) -> object:
        if not (isinstance(value, str) and value.isascii() and value.strip().isprintable()):
            raise problem("must be one line of ASCII, such as: ApiKey KEY")
        return value.strip()


class Config(Section):
    """Everything that `esfair serve` is told. Policies keep the order of the file."""

    upstream: Upstream
    listen: Listen = Listen()
    admin: Listen | None = None
    console: Console = Console()
    limits: Limits = Limits()
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] = 1
    state: Annotated[Path | RedisUrl, PlainValidator(_parse_state)] = Field(
        default=Path(DEFAULT_FILE), validate_default=True
    )
    decision_log: DecisionLog | None = None
    policies: dict[str, Policy]

    @field_validator("policies", mode="before")
    @classmethod
    def _name_policies(cls, policies: object) -> object:
        if not isinstance(policies, Mapping):
            raise expected("a mapping from names to policies, or {} for none")
        return {name: with_name(name, settings) for name, settings in policies.items()}
