"""Finding and decoding photos; their keywords and sidecars."""
