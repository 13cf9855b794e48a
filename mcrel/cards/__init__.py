"""From the TOML of a run card to checked values, and from those to tasks. It knows no kind of card."""
