"""Tasks, the scheduler, threads and Dask. It knows no physics."""
