"""Cards of kind "spins": the spectra of spin models, exact or estimated, and their curves."""

from mcrel.kinds.spins.job import SpinsJob

JOB = SpinsJob
