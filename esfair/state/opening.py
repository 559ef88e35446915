"""From the `state` key to a store."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from esfair.extras import MissingExtraError
from esfair.policy.config import Config
from esfair.policy.state import RedisUrl
from esfair.search.ledger_steps import NoStore, Store, StoreError
from esfair.state.guard import GuardedStore, in_time
from esfair.state.terms import Limits, UnusableStoreError

if TYPE_CHECKING:
    from esfair.state.redis import RedisStore
    from esfair.state.sqlite import SqliteStore

logger = logging.getLogger(__name__)


def store_for(config: Config) -> Store:
    """Nothing is connected to before the first step."""
    if not _needs_store(config):
        return NoStore()
    return GuardedStore(_store_at(config.state), str(config.state))


async def check_store(config: Config) -> None:
    """Raise UnusableStoreError for what the operator must mend. A store that is down may return."""
    if not _needs_store(config):
        return
    try:
        await _verify(config.state)
    except UnusableStoreError as error:
        raise UnusableStoreError(f"Cannot use `state` ({config.state}): {error}") from None
    except StoreError as error:
        logger.warning("The ledger at %s is unavailable: %s", config.state, error)


async def inspect_store(config: Config) -> None:
    """Raise the StoreError that a search would meet, without creating a store."""
    if not _needs_store(config):
        return
    state = config.state
    if isinstance(state, Path) and not os.access(state.parent, os.W_OK | os.X_OK):
        raise UnusableStoreError("its folder is missing or not writable")
    if not isinstance(state, Path) or state.exists():
        await _verify(state)


async def _verify(state: Path | RedisUrl) -> None:
    store = _store_at(state)
    try:
        await in_time(store.verify())
    finally:
        await store.close()


def _needs_store(config: Config) -> bool:
    return any(policy.rescorer.keeps_ledger for policy in config.policies.values())


def _store_at(state: Path | RedisUrl) -> "SqliteStore | RedisStore":
    if isinstance(state, Path):
        from esfair.state.sqlite import SqliteStore

        return SqliteStore(state, Limits())
    try:
        from esfair.state.redis import RedisStore
    except ModuleNotFoundError:
        raise MissingExtraError("A Redis URL in `state`", "redis") from None
    return RedisStore(state.with_credentials.get_secret_value(), Limits())
