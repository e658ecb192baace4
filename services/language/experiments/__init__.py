"""Cross-validating models on a labelled file."""
