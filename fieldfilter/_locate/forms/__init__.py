"""Which known form a page is, and where its zones lie."""
