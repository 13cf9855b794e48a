"""Cards of kind "machines": train RBMs and DBNs on images, and hold each layer against the random energy model."""

from mcrel.kinds.machines.job import MachinesStudy
from mcrel.kinds.machines.report import report
from mcrel.kinds.study import Presentation
from mcrel.plots import drawn_by

STUDY = MachinesStudy
PRESENTATION = Presentation(report, drawn_by("machines"))
