"""Where a jump goes. docs/derivations/jump.md derives the density of this proposal."""
