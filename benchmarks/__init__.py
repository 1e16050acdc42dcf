"""Measures the worker on real servers, against a simulated model and a fake Spring."""
