"""People: their addresses, their conversations, and what they have agreed to."""
