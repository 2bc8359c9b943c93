"""The recipe for the shipped trunk and solubility model. `python -m data.rebuild` runs all of it."""
