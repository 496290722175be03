"""The config file: its one schema, reading it, and editing it in place."""
