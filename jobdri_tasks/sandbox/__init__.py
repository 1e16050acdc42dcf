"""A stand-in for the model, made of simple rules, for the demo and the tests. No setting selects it."""
