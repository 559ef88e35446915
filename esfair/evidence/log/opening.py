"""From the `decision_log` settings to a writer."""

from collections.abc import Callable

from esfair.cluster.upstream import Upstream
from esfair.evidence.log.file import LogFile
from esfair.evidence.log.hashing import hasher_for
from esfair.evidence.log.index import LogIndex
from esfair.evidence.log.writer import LogWriter, Sink
from esfair.policy.config import DecisionLog
from esfair.policy.mistakes import ConfigError


def prepare_log(settings: DecisionLog) -> None:
    """Make the file and its key before any worker starts. Raises ConfigError."""
    if settings.path is None:
        return
    try:
        settings.path.parent.mkdir(parents=True, exist_ok=True)
        LogFile(settings.path, settings.max_size, settings.keep).append(b"")
        hasher_for(settings)
    except OSError as error:
        raise ConfigError(f"decision_log: cannot use {settings.path}: {error}") from error


def open_log(
    settings: DecisionLog, upstream: Callable[[], Upstream], count: Callable[[str, int], None]
) -> LogWriter:
    sink: Sink
    if settings.path:
        sink = LogFile(settings.path, settings.max_size, settings.keep)
    else:
        authorization = settings.authorization and settings.authorization.get_secret_value()
        sink = LogIndex(upstream, str(settings.index), authorization or None)
    return LogWriter(sink, hasher_for(settings), count, with_query_text=settings.query_text)
