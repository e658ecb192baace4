"""A message's words in English, for a moderator who cannot read its variety."""
