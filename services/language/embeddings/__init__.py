"""Word vectors: gensim trains them, and NumPy finds neighbours and scores them."""

from importlib.util import find_spec


def why_no_vectors() -> str | None:
    if find_spec("gensim"):
        return None
    return (
        "Word vectors need the gensim library, which is not ready for Python 3.14 or later. "
        "To have them, install Oletalk with Python 3.11, 3.12 or 3.13."
    )
