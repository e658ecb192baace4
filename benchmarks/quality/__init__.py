"""How well the models answer."""
