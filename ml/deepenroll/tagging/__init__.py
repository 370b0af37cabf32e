"""A small network, trained on Chia and LCT, that finds the parts of a criterion and which belongs to which."""
