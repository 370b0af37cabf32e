"""Read a chest film, encode it and predict its anchors."""
