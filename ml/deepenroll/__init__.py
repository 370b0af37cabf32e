"""Patient-trial matching: the DeepEnroll network and the clause check."""
