"""Ways to visit the rows of a table. A source folds or maps a kernel, and knows no statistics."""
