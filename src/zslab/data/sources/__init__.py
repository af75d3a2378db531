"""What `dataset` configs name."""
