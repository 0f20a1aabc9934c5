"""Records as text, or as a gallery page."""
