"""Flagging emergencies, and what else must be known of a message at once."""
