"""The way in: every kind of input as a schema of its columns and a source of blocks of rows."""
