"""Monte Carlo of ensembles over a grid of tilts, and their exact transitions against the size."""

CARDS = ("tilted", "finite_size")
OTHERS = ()
