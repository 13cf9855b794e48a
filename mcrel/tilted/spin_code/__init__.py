"""Sampling the NML code of interacting spins. docs/derivations/spin-code.md has the method."""
