"""The probability of a rare resolution. docs/derivations/tails.md derives the method."""
