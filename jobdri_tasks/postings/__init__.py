"""The job-posting pipeline: plain functions on typed values."""
