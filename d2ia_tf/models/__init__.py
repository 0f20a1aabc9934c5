"""Keras models and losses."""
