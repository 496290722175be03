"""From files, bytes and arrays to pages."""
