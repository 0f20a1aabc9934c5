"""The saved tagger: scorers, selectors, records and loading."""
