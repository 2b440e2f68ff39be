"""Bytes to cells, and tables to files. Nothing here knows a column's role or any statistics."""
