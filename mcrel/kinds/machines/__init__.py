"""Cards of kind "machines": train RBMs and DBNs on images, and hold each layer against the random energy model."""

from mcrel.kinds.machines.job import MachinesJob

JOB = MachinesJob
