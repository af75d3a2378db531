"""Other libraries' failures on a damaged file, as a message for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from zslab.runtime.errors import UserError


@contextmanager
def reading(place: object, kind: str, remedy: str = "") -> Iterator[None]:
    """Any error becomes a `UserError`, since each parser and decompressor has many of its own."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise UserError(
            f"{place} cannot be read as {kind} ({reason}). Is it damaged or cut short?{remedy}"
        ) from None
