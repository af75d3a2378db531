"""The MLflow store, its runs and its dashboard."""
