"""The spectra of spin models and their curves, how H[E] grows with their size, and models fitted to data."""

CARDS = ("spins", "spin_scaling")
OTHERS = ("spectrum", "fit")
