"""Pixels and words to embeddings."""
