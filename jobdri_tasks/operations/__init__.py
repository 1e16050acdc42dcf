"""What an operator does to runs, dead letters and the set-up. Nothing here returns applicants' text or a secret."""
