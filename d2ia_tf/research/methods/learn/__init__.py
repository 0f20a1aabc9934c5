"""`learn` as a research method."""
