"""The Spring backend: its messages, its HTTP API and its clocks."""
