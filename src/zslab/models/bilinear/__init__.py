"""Models that score a row x against a class's attributes a as xᵀWa."""
