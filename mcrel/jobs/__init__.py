"""The runner: tasks, checkpoints, signals and executors. It knows no physics."""
