"""One JSON object for each log record, on standard error.

No record may hold credentials, query text or attributes. So an exception is logged by its type
and its frames, without its message, which could quote any of them.
"""

import json
import logging
import traceback
from datetime import UTC, datetime

from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.web import RequestPayloadError

_STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({})))
_BAD_HTTP = (HttpProcessingError, RequestPayloadError)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_ours = record.name.startswith("esfair")
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            # Other libraries put the objects at fault into a message's arguments and later lines.
            "message": record.getMessage() if is_ours else str(record.msg).partition("\n")[0],
            "process": record.process,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info and record.exc_info[0]:
            frames = "".join(traceback.format_tb(record.exc_info[2]))
            entry["error"] = f"Traceback:\n{frames}{record.exc_info[0].__name__}"
        return json.dumps(entry, default=str)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    handler.addFilter(_is_not_about_bad_http)
    logging.basicConfig(level=logging.INFO, handlers=[handler])


def _is_not_about_bad_http(record: logging.LogRecord) -> bool:
    """A malformed request is its sender's fault, and has had its 400."""
    return not (record.exc_info and isinstance(record.exc_info[1], _BAD_HTTP))
