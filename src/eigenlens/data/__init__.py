"""The one way in: any input as blocks of rows, with a schema of its columns.

`table.open_table` is the entry. A reader (`readers`) gives the input in pieces. A file's cells, and
the text in a frame, get their types in `column_types` and `conversion`. `inference` gives each
column its role, and `adapters.bind` splits a piece by those roles into a `Block`. A `Source`
(`memory`, `stream`, `dask`) folds a kernel over the blocks.
"""
