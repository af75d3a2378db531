"""The papers' tables and figures, rebuilt from runs."""
