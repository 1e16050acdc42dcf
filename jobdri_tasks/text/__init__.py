"""Korean text: segments, facts, personal details and files."""
