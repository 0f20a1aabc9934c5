"""The tagger that comes with the package; README.md is its card."""
