"""Priors and predictors of the tongue's shape."""
