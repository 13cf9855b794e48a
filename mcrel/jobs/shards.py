"""Which shard does which point."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from mcrel.base.tasks import Task
from mcrel.jobs.ledger import Shard


def share(tasks: Sequence[Task[Any]], shard: Shard, dealt_in_turn: Mapping[str, int]) -> list[Task[Any]]:
    """A point is dealt by its key alone, so that it stays in its shard when the card gains others."""
    index, count = shard
    return [task for task in tasks if (dealt_in_turn.get(task.point) or _by_key(task.point, count)) == index]


def deal_in_turn(tasks: Sequence[Task[Any]], count: int) -> dict[str, int]:
    """How format 1 dealt its points. Runs that it began keep that deal for the points that they had."""
    points = dict.fromkeys(task.point for task in tasks)
    return {point: position % count + 1 for position, point in enumerate(points)}


def _by_key(point: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(point.encode()).digest()) % count + 1
