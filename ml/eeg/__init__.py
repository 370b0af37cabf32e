"""Read an EEG, encode it and measure its anchors."""
