"""Cards of kind "tilted": Monte Carlo of several ensembles over a grid of β."""

from mcrel.kinds.study import Presentation
from mcrel.kinds.tilted.job import TiltedStudy
from mcrel.kinds.tilted.report import report
from mcrel.plots import drawn_by

STUDY = TiltedStudy
PRESENTATION = Presentation(report, drawn_by("tilted"))
