"""Markov chains on a tilted ensemble: their target, their moves, what they measure, and their errors."""
