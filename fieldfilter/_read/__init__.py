"""Strips, readers and CTC."""
