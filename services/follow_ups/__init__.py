"""Asking people about themselves, one question at a time, and recording what they answer."""
