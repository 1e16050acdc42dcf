"""Real servers, fake neighbours and sample texts, for the tests and the benchmark."""
