"""Each script times mcrel beside a baseline in the same run. `python -m benchmarks` runs them all."""
