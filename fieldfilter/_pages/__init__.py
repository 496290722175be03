"""From files, bytes and arrays to grey pages."""
