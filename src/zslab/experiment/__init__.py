"""Jobs and sweeps: composed by Hydra, run, written to folders, and logged to MLflow."""
