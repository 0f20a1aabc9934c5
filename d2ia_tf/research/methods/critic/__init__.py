"""`d2ia-critic`, and the two learned ways of choosing among draws."""
