"""Run all benchmarks, or those that are named. The exit status is 1 if a figure misses its bound."""

import sys
from importlib import import_module

NAMES = (
    "release",
    "sampler",
    "relevance",
    "solver",
    "jobs",
    "cluster",
    "studies",
    "partitions",
    "spins",
    "sparse_spins",
    "lattices",
    "analysis",
    "readers",
    "commands",
    "machines",
    "truth",
)


def main() -> bool:
    missed = False
    for name in sys.argv[1:] or NAMES:
        print(f"\n{name}", flush=True)
        for figure in import_module(f"benchmarks.{name}").figures():
            print(f"  {figure}", flush=True)
            missed |= not figure.passes
    return missed


if __name__ == "__main__":
    sys.exit(main())
