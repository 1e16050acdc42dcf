"""The `jobdri` command."""
