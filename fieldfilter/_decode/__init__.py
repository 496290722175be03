"""From text lines to fields: candidates, their features and confidence, and who gets which."""
