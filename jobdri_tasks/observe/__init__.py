"""Logs, metrics and traces. None of them can fail a job."""
