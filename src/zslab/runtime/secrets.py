"""Keeping URIs' passwords out of everything that is shown or saved."""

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
_VARIABLE = "ZSLAB_PASSWORDS"  # workers inherit it, and no file holds it


def redact(text: str) -> str:
    return _PASSWORD.sub(lambda found: _lead(found) + _MASK, text)


def conceal(text: str) -> str:
    """Redact, and remember the passwords for `reveal`. An interpolation is left to resolve."""
    passwords = {_owner(found): found[0] for found in _PASSWORD.finditer(text)}
    redacted = redact(text)
    if redacted == text or any("${" in word for word in passwords.values()):
        return text
    os.environ[_VARIABLE] = json.dumps(_remembered() | passwords)
    return redacted


def reveal(uri: str) -> str:
    return _PASSWORD.sub(lambda found: _remembered().get(_owner(found), found[0]), uri)


def _remembered() -> dict[str, str]:
    return json.loads(os.environ.get(_VARIABLE, "{}"))


def _owner(found: re.Match[str]) -> str:
    """The user and host, so that no server is sent another's password."""
    host = re.match(r"(@[\w.:\[\]-]*)?", found.string[found.end() :])
    return _lead(found) + (host[0] if host else "")


def _lead(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups()))
