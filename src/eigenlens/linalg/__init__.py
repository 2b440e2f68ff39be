"""From a source of rows to eigenpairs.

`moments` makes the first pass, `view` presents the standardised matrix, `plan` picks a route,
`eigen`, `svd` and `lanczos` solve, `ladder` raises the precision where it must, and `finish`
settles signs and order.
"""
