"""The independence proposal. docs/derivations/jump.md derives its density."""
