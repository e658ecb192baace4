"""Finding the themes in messages, and coding them."""
