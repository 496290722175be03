"""What is active, and how the config file and feedback change it."""
