"""From a source of rows to eigenpairs.

`plan` picks a route, and `measure` makes the first pass, for the `moments`. The solvers, `eigen`
and `lanczos`, see the standardised table only as an `operator`. `precision` decides which pairs
rounding has spoilt, `refinement` measures those again, and `solve` puts the steps together.
"""
