"""Diverse and distinct image tagging."""

__version__ = "1.0.0"
