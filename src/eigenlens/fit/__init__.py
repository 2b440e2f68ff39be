"""From data and options to a result.

`api` checks and opens, `routes` picks the way, `estimation` and `whole` find the components,
`keep` chooses and rotates them, and `analysis` joins these and scores the rows.
"""
