"""Models: each scores queries against a task's candidates."""
