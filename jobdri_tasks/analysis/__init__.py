"""The cover-letter pipeline: plain functions on typed values."""
