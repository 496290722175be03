"""COCO labels and keyed tables, read and written."""
