"""Comparing methods: reproduction, sweeps and statistics."""
