"""Comparing messages by what they mean: ranking saved replies, and a team's own questions."""
