"""The engine: a run, its steps, and what happens when one fails."""
