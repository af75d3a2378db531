"""Embedders: each turns a view of the specimens into vectors."""
