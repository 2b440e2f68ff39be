"""From a table's columns to the variables that are fitted: steps, categories and weights."""
