"""A fit: its numbers (`model`), what they do to rows, their tables, and their file."""
