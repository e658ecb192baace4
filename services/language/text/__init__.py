"""Characters, tokens and SMS parts: text handling that needs no model."""
