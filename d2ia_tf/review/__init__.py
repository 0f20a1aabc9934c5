"""`d2ia review`: a local page on which a person checks suggested tags."""
