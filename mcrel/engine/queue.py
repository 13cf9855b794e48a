"""Which task runs next. The order never changes a result, only how soon an unfinished one is of use.

- The sorts, such as chains and exact curves, get equal shares of the time. So the cheaper ones are done early.
- Within a sort, the points that sample get equal time, in stages, so cheap ones never wait for dear ones. Others
  are finished one by one, as all are where nobody sees an unfinished result.
- Within a point, the task that lags goes first, so that all have draws to show.
- A point that has begun keeps its states in memory, so the others wait until theirs fit beside those.
"""

import heapq
import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

from mcrel.engine.tasks import SLICE_SECONDS, Plan, Sampling, Task, WorkUnit
from mcrel.engine.work import Record, Work

_STAGES_A_DOUBLING = 2  # of the time that a point has had
_SET_UPS_A_VISIT = 5  # a point keeps its turn until it has run for so many times as long as its set-up took


@dataclass(eq=False)
class UnderWay:
    """An unfinished task."""

    task: Task[Any]
    record: Record
    point: "QueuedPoint"
    budget: int
    state: Any = None
    pace: float | None = None  # seconds an iteration, in its last work unit
    plan: "UnderWay | None" = None  # whose round it belongs to
    found: Work = field(default_factory=Work)  # if it is a plan, the work of its rounds


@dataclass(eq=False)
class QueuedPoint:
    sort: str
    rank: float  # no two are equal
    members: list[UnderWay] = field(default_factory=list)  # the job's own tasks, without those of rounds
    is_admitted: bool = False  # until then its tasks wait, and have no state
    paused: int = 0  # members that wait for a check
    stage: float = -math.inf
    seconds_owed: float = 0.0
    waiting: list[tuple[int, str, UnderWay]] = field(default_factory=list)


class Queue:
    def __init__(self, room: float, keeps_order: bool) -> None:
        """`room` is for the `kept_memory` of the tasks under way."""
        self._room, self._kept, self._keeps_order = room, 0, keeps_order
        self.held_back: deque[QueuedPoint] = deque()
        # By sort, those that have a task waiting.
        self._points: dict[str, list[tuple[float, float, QueuedPoint]]] = defaultdict(list)
        self._seconds: dict[str, float] = defaultdict(float)

    def __bool__(self) -> bool:
        return any(self._points.values())

    def admit(self, point: QueuedPoint) -> None:
        point.is_admitted = True
        self._kept += _kept_by(point)
        if point.waiting:
            heapq.heappush(self._points[point.sort], (point.stage, point.rank, point))

    def admit_what_fits(self) -> None:
        while self.held_back and (not self._kept or self._kept + _kept_by(self.held_back[0]) <= self._room):
            self.admit(self.held_back.popleft())

    def release(self, one: UnderWay) -> None:
        """One of the job's own tasks has given up its state."""
        self._kept -= one.task.kept_memory

    def put(self, one: UnderWay) -> None:
        point = one.point
        if point.seconds_owed <= 0 and not self._keeps_order:
            point.stage = _stage_of(point)
        if point.is_admitted and not point.waiting:
            heapq.heappush(self._points[point.sort], (point.stage, point.rank, point))
        heapq.heappush(point.waiting, (one.record.done, one.task.key, one))

    def take(self) -> UnderWay:
        sort = min((sort for sort, points in self._points.items() if points), key=self._seconds.__getitem__)
        self._seconds[sort] += SLICE_SECONDS  # until the true time is known
        points = self._points[sort]
        while (point := points[0][2]).stage != points[0][0]:
            heapq.heapreplace(points, (point.stage, point.rank, point))
        if len(point.waiting) == 1:
            heapq.heappop(points)
        return heapq.heappop(point.waiting)[2]

    def note(self, point: QueuedPoint, unit: WorkUnit) -> None:
        self._seconds[point.sort] += unit.seconds - SLICE_SECONDS
        point.seconds_owed = max(
            point.seconds_owed - unit.seconds, _SET_UPS_A_VISIT * unit.set_up_seconds - SLICE_SECONDS
        )


def spread_rank(position: int) -> float:
    """Steps of the golden ratio. Taken in this order, the first few of any list are spread evenly over it."""
    return position * (math.sqrt(5) - 1) / 2 % 1


def _kept_by(point: QueuedPoint) -> int:
    return sum(one.task.kept_memory for one in point.members)


def _stage_of(point: QueuedPoint) -> float:
    first = point.members[0]
    if isinstance(first.task, Plan):
        return len(first.record.decisions)
    if not isinstance(first.task, Sampling):
        return 0
    seconds = sum(one.record.seconds for one in point.members)
    return math.floor(_STAGES_A_DOUBLING * math.log2(seconds)) if seconds else -math.inf
