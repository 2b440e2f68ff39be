"""From a source of rows to eigenpairs.

`plan` picks a route, and `measure` makes the first pass, for the `moments`. The solvers, `eigen`
and `lanczos`, see the standardised table only as an `operator`. `precision` runs them: pairs that
fail the bounds of `rounding` get `spot_checks`, and then `refinement`. `solve` joins the steps.
"""
