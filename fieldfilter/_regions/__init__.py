"""Regions from a member's scores, and their crops."""
