"""The density map of the partitions of one size, and the table of all those of another."""

CARDS = ("partitions",)
OTHERS = ()
