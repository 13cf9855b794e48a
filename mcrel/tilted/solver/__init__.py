"""The tilted ensemble without sampling. docs/derivations/solver.md derives the method."""
