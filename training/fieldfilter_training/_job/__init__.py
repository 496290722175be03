"""The `train` job: from labelled scans to a published pool."""
