"""From data and options to a result. `api` checks and opens, `routes` estimates, `keep` chooses."""
