"""Pages for labelling and training."""
