"""What the API answers with, by the same four groups as its routes."""
