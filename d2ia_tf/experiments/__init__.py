"""The table of methods, training runs and evaluation protocols."""
