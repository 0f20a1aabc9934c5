"""Vocabulary, paths and metrics in pure NumPy."""
