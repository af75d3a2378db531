"""The Bayesian open-set classifier of Badirli et al. Equation numbers are the supplement's."""
