"""`learn`: each tag starts from its word, and moves with its examples."""
