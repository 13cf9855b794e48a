"""Tilting the relevance. docs/derivations/relevance.md derives the method."""
