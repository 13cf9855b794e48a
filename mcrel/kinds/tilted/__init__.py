"""Cards of kind "tilted": Monte Carlo of several ensembles over a grid of β."""

from mcrel.kinds.tilted.job import TiltedJob

JOB = TiltedJob
