"""The Keras side of a tagger: scorers, selectors, the `Tagger`, conversion and export."""
