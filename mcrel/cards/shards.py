"""Which shard does which point."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from mcrel.engine.tasks import Task
from mcrel.store.manifest import Shard


def share(tasks: Sequence[Task[Any]], shard: Shard, assigned_shards: Mapping[str, int]) -> list[Task[Any]]:
    """A point is placed by its key alone, so that it stays in its shard when the card gains others."""
    index, count = shard
    return [
        task for task in tasks if (assigned_shards.get(task.point) or _by_key(task.point, count)) == index
    ]


def _by_key(point: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(point.encode()).digest()) % count + 1
