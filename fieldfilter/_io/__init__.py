"""Pages, tables and COCO labels, from files."""
