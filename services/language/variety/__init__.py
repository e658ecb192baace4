"""Which variety a message, and a conversation, is written in."""
