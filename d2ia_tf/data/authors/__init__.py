"""The DIA authors' files."""
