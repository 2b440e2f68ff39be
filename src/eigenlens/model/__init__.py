"""A fit: its numbers (`model`), what they do to rows, and how they are shown and stored."""
