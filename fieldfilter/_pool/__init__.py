"""Pools on disk, and the scores and results of their members."""
