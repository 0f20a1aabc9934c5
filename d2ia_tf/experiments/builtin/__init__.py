"""The methods that come with the package; each module registers its own."""
