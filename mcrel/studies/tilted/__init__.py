"""Monte Carlo of ensembles over a grid of tilts, their exact transitions against the size, and a sample's own tilt."""

CARDS = ("tilted", "finite_size")
OTHERS = ("collapse",)
