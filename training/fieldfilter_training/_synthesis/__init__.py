"""Training images: lines composed from strokes, glyphs and fonts, and crops of real pages."""
