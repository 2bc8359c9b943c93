"""Uncertainty for any torch regressor with dropout: draws, the flow head, its distribution, baselines and metrics."""
