"""A blind comparison of two taggers by people."""
