"""Paper, ink, rules and frames, and the components of a page."""
