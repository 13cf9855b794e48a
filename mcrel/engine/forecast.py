"""The time that a run still needs, from what its tasks have cost so far."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from msgspec.structs import replace

from mcrel.engine.queue import UnderWay
from mcrel.engine.tasks import Plan, Sampling, goal_of
from mcrel.engine.work import Record

_LATEST_TASKS = 4  # of a plan's rounds. They set its pace


class Forecast:
    """A task that has begun goes on at its own pace. One that has not costs what others of its sort did."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)  # by sort, of the tasks that are finished
        self._weights: dict[str, float] = defaultdict(float)

    def note_finished(self, sort: str, record: Record, seconds: float) -> None:
        self._seconds[sort] += seconds
        self._weights[sort] += record.weight

    def seconds(self, unfinished: Iterable[UnderWay], slots: int) -> tuple[float, float] | None:
        """Those spent and those left, if all slots are used where they can be. None until each sort has been timed."""
        totals, weights = self._seconds.copy(), self._weights.copy()
        spent, lefts, untimed = sum(totals.values()), [], []
        for one in unfinished:
            spent += (so_far := seconds_spent(one))
            if (left := _seconds_left(one)) is None:
                untimed.append(one)
                continue
            totals[one.point.sort] += so_far + left
            weights[one.point.sort] += one.record.weight
            lefts.append(left)
        if not all(weights[one.point.sort] for one in untimed):
            return None
        lefts += [totals[one.point.sort] * one.record.weight / weights[one.point.sort] for one in untimed]
        return spent / slots, max([sum(lefts) / slots, *lefts])


def seconds_spent(one: UnderWay) -> float:
    return one.record.seconds + sum(record.seconds for record in one.found.records.values())


def _seconds_left(one: UnderWay) -> float | None:
    task, record = one.task, one.record
    if isinstance(task, Plan) and not record.done:
        costs = [other.seconds for other in one.found.records.values() if other.is_finished]
        # One that outlasts the usual is expected to go on for half as long again.
        to_come = 0 if one.state is not None else max(task.usual_tasks - len(costs), len(costs) // 2)
        return fmean(costs[-_LATEST_TASKS:]) * (to_come + task.cost_of_end) if costs else None
    if not record.done:
        return None
    expected = record.expected_length
    if record.target and isinstance(task, Sampling):  # its length is only a cap, and it stops at a check
        expected = goal_of(task, [replace(record, done=max(record.needed, record.done))])
    return (one.pace or record.seconds / record.done) * (expected - record.done)
