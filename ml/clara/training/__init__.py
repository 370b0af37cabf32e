"""Train the edit model, and read from reports the labels that the anchor classifiers learn."""
