"""The ML-MG baseline."""
