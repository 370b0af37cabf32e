"""Chest X-rays: `reading.read_film` decodes a file, and `analysis.analyse_films` encodes it and predicts anchors."""
