"""The LEML baseline."""
