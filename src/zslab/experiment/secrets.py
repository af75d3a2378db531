"""Keeping a tracking URI's password out of everything that is shown or saved."""

import os
import re

_PASSWORD = re.compile(r"(?<=://)([^\s:/@]*:)([^\s/]+)(?=@)")
_MASK = "***"
_VARIABLE = "ZSLAB_TRACKING_PASSWORD"  # workers inherit it, and no file holds it


def redact(text: str) -> str:
    return _PASSWORD.sub(rf"\1{_MASK}", text)


def conceal(text: str) -> str:
    """Redact, and remember the password for `reveal`."""
    if (found := _PASSWORD.search(text)) and found[2] != _MASK and "${" not in found[2]:
        os.environ[_VARIABLE] = found[2]
        return redact(text)
    return text


def reveal(uri: str) -> str:
    return uri.replace(f":{_MASK}@", f":{os.environ.get(_VARIABLE, '')}@")
