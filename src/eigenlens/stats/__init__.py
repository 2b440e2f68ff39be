"""The statistics around a decomposition. Arrays in, arrays out."""
