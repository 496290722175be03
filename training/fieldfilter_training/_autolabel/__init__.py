"""The `label` job: from keyed values to boxes."""
