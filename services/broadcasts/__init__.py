"""Inviting a segment of contacts: drafts, approval, the queue and results. The outbox sends the texts."""
