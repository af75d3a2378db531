"""Fit a reference library, save it, and name new specimens."""
