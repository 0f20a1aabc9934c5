"""Determinantal point processes in pure, batched TensorFlow."""
