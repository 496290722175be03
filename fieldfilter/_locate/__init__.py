"""Where to read: a form's zones, a cut-out field, or a letter's regions."""
