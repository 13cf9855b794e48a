"""Taking a job to a file: carrying on, the wall time, signals, and merging shards. It knows no physics."""
