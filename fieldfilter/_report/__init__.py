"""What people look at: overlays, HTML, workbooks and terminal tables."""
