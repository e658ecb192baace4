"""The packs that a line has stored, and the models that are live."""
