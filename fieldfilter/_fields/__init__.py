"""From regions to fields: syntaxes, the reference reader, and decoding."""
