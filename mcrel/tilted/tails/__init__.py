"""The probability of a rare resolution or relevance. docs/derivations/tails.md derives the method."""
