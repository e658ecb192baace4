"""Replies that the line sends by itself."""
