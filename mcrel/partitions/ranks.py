"""Tasks that each take a stretch of the partitions of n. One iteration is one partition."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from mcrel.engine.states import State
from mcrel.engine.tasks import Task
from mcrel.partitions.counting import number_of_partitions


@dataclass(frozen=True)
class RankRange(Task[State]):
    n: int
    first: int
    stop: int

    first_budget = 2**16
    prefix: ClassVar[str]  # of the key
    role: ClassVar[str]

    @property
    def key(self) -> str:
        return f"{self.prefix}/{self.n}/{self.first}-{self.stop}"

    @property
    def about(self) -> dict[str, Any]:
        return {"role": self.role, "n": self.n, "first": self.first}

    @property
    def length(self) -> int:
        return self.stop - self.first


def split_ranks(n: int, *, most: int, least_length: int) -> list[tuple[int, int]]:
    total = number_of_partitions(n)
    count = max(1, min(most, total // least_length))
    return list(pairwise(total * index // count for index in range(count + 1)))
