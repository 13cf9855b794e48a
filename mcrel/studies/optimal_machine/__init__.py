"""The toy machine against its μ and against β (Fig. 10), and samples of it."""

CARDS = ("optimal_machine", "machine_samples")
OTHERS = ()
