"""What `manage.py train edit|xray|eeg` calls. Each returns a sentence or two on what came of it."""
