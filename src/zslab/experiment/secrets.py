"""Keeping a tracking URI's passwords out of everything that is shown or saved."""

import json
import os
import re

# Each form ends in the password. A database's may hold a slash or a space, as SQLAlchemy reads it.
_PASSWORD = re.compile(
    r"(https?://[^\s:/@]*:)[^\s/]+(?=@)"
    r"|((?<!http)(?<!https)://[^\s:/]*:)[^@\n]+(?:@[^\s/?]*)?(?=@)"
    r"|([?&;](?:ssl)?(?:password|passwd|pwd)=)[^&;\s'\"]+"
    r"|((?:password|pwd)%3D)(?:(?!%3B)[^&\s'\"])+",  # within ODBC's odbc_connect=
    re.IGNORECASE,
)
_MASK = "***"
_VARIABLE = "ZSLAB_TRACKING_PASSWORDS"  # workers inherit it, and no file holds it


def redact(text: str) -> str:
    return _PASSWORD.sub(lambda found: _lead(found) + _MASK, text)


def conceal(text: str) -> str:
    """Redact, and remember the passwords for `reveal`. An interpolation is left to resolve."""
    passwords = [found[0].removeprefix(_lead(found)) for found in _PASSWORD.finditer(text)]
    if not passwords or any(word == _MASK or "${" in word for word in passwords):
        return text
    os.environ[_VARIABLE] = json.dumps(passwords)
    return redact(text)


def reveal(uri: str) -> str:
    passwords = iter(json.loads(os.environ.get(_VARIABLE, "[]")))
    return _PASSWORD.sub(lambda found: _lead(found) + next(passwords, ""), uri)


def _lead(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups()))
