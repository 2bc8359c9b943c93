"""The published experiments and their data sets."""
