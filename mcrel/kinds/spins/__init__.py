"""Cards of kind "spins": the spectra of spin models, exact or estimated, and their curves."""

from mcrel.kinds.spins.job import SpinsStudy
from mcrel.kinds.spins.report import report
from mcrel.kinds.study import Presentation
from mcrel.plots import drawn_by

STUDY = SpinsStudy
PRESENTATION = Presentation(report, drawn_by("spectra", "curves"))
