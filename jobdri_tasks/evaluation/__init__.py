"""Measuring a model against bundled letters and postings. The texts are fictional and the labels model-labelled."""
