"""Everything between the network and a view."""
