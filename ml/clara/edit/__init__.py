"""The edit model (the paper's M4), which predicts the next word from the draft and a prototype."""
