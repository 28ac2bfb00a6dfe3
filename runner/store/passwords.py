"""Keeps the passwords of URLs out of all that is printed or stored."""

import re
import shlex
from urllib.parse import unquote

_IN_QUERY = re.compile(r"(?<=[?&])((?:ssl)?password)=([^&]*)&?")
# Up to the last @, since people paste passwords without percent-encoding them. A `Path`
# keeps one of the two slashes.
_BEFORE_HOST = re.compile(r"(://?[^:/]*):(.*)@", re.DOTALL)
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


def split_passwords(url: str) -> tuple[str, dict[str, str]]:
    """The URL without its passwords, and those by the names that libpq gives them."""
    passwords = {name: unquote(value) for name, value in _IN_QUERY.findall(url)}
    url = _IN_QUERY.sub("", url).rstrip("?&")
    if found := _BEFORE_HOST.search(url):
        passwords.setdefault("password", unquote(found[2]))
    return _BEFORE_HOST.sub(r"\1@", url), passwords


def without_passwords(command: str) -> str:
    """A command line, with the password taken out of each URL in it."""
    return _SHELL_WORD.sub(lambda word: _public(word[0]), command)


def _public(quoted: str) -> str:
    if ":/" not in quoted:
        return quoted
    try:
        (word,) = shlex.split(quoted)
    except ValueError:  # it was never quoted for a shell
        word = quoted
    url, passwords = split_passwords(word)
    return shlex.quote(url) if passwords else quoted
