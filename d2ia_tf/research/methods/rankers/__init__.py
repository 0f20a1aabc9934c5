"""The systems of the LSEP poster."""
