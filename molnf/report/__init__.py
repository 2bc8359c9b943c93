"""Pictures of predictions: matplotlib plots, and reports as one HTML file."""
