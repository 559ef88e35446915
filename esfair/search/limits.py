"""Bounds on a search request, so that reading one takes bounded time and memory."""

import re
from itertools import accumulate

MAX_BODY_BYTES = 16 * 2**20
MAX_YAML_BYTES = 128 * 2**10
MAX_DEPTH = 200
MAX_VALUES = 500_000
MAX_FILTER_PATH = 4096

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class LimitError(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


def check_size(size: int, limit: int = MAX_BODY_BYTES, what: str = "search bodies") -> None:
    if size > limit:
        amount = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise LimitError(413, "body_too_large", f"esfair reads {what} of up to {amount}.")


def check_structure(data: bytes) -> None:
    if len(data) <= MAX_VALUES and data.count(b"{") + data.count(b"[") <= MAX_DEPTH:
        return
    if data.count(b",") + data.count(b"{") + data.count(b"[") > MAX_VALUES:
        raise LimitError(413, "body_too_large", f"A search may hold {MAX_VALUES:,} values.")
    steps = _STRING.sub(b"", data).translate(_AS_STEPS, _NOT_BRACKETS)
    if max(accumulate(memoryview(steps).cast("b")), default=0) > MAX_DEPTH:
        raise too_deep()


def too_deep() -> LimitError:
    return LimitError(400, "too_deep", f"A search may be nested {MAX_DEPTH} levels deep.")
