"""Tagging shards of many images, here or on Spark."""
