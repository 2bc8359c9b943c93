"""Networks, their training, and the saved model."""
