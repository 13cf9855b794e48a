"""From the TOML of a run card to typed, checked values. It knows no kind of card."""
