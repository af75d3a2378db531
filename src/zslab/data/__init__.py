"""Datasets, the files they come from, and the protocols that cut them into tasks."""
