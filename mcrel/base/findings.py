"""Words that a subject and its report share. They are here so that showing a result need not import the subject."""

ACCEPTANCE = "_acceptance"  # ends the name of a move's variable
POWER_LAW, NO_POWER_LAW, CANNOT_TELL = "power law", "not a power law", "cannot tell"
OUT_OF_REACH = "no tilt makes the threshold typical of a single phase, so its probability is not estimated"
UNRESOLVED = (
    "nearly every state has an energy of its own, so H[E] only repeats H[s]; give a coarser energy_bin"
)
LEAST_CROSSINGS = 6  # correctness: of the range of energies, by each walker
NOT_CONVERGED = (
    f"not every replica crossed the whole range of energies {LEAST_CROSSINGS} times, out to the extreme states that "
    "are known, so levels may be missing and errors too small; raise sweeps"
)
SHORT_OF_TARGET = "the error of ln Z is above the target; raise sweeps"
LARGEST_DEVIATION = 5  # standard errors from an exact mean, past which a point is marked
NO_EVIDENCE = (
    "an earlier release made these draws, and its check of a tilt of the relevance could pass wrong means"
)

# With a larger error, a sample could be anywhere between no structure and the frontier, and is given no position.
MAX_POSITION_ERROR = 0.5
