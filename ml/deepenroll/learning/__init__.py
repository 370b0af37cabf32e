"""Training the encoder, the network and the score, and measuring them."""
