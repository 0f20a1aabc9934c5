"""`d2ia-plus`, our own method."""
