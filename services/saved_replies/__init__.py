"""The team's saved replies: which to suggest, and which word to type next."""
