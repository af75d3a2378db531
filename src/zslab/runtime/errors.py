"""The error that is shown to users without a traceback."""

from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in a file or a setting. The message names the place and the remedy."""


def first_few(names: Iterable[object], most: int = 5) -> str:
    """List the first few names for a message."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def shortened(name: str) -> str:
    """An id for a message. In DADA2's tables it is a whole read."""
    return name if len(name) <= 40 else f"{name[:30]}…"
