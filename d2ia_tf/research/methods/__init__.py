"""A folder per method, with its model, recipe and training."""
