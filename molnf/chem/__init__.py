"""Parsing, standardising and featurising structures. No torch."""
