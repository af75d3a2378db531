"""Scores and diagnostics: the only code that reads the queries' labels."""
