"""Hydra jobs and sweeps, and their record in MLflow."""
