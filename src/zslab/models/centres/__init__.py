"""Models that predict each unseen class's centre from its attributes. Symbols are Wan et al.'s."""
