from tests.automatic import rounds_by_hand  # noqa: F401
