"""The probability of rare entropies, beside the Legendre transform of ln Z."""

CARDS = ("tail",)
OTHERS = ()
