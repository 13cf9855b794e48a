"""The random energy model against Δ/Δ* (Fig. 14), and where its clamped states localise (Fig. 13)."""

CARDS = ("rem", "phase_diagram")
OTHERS = ()
