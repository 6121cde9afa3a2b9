"""Keeping credentials out of what jobterm prints."""

import re
from collections.abc import Mapping, Sequence

MASK = "***"
_WORD = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|api[_-]?key|access[_-]?key)"
_SECRET_NAME = rf"(?i)(?:^|_)(?:{_WORD}|key|pass|pwd|auth)(?:_|$)|{_WORD}$"
_NO_VARIABLE = r"(?!(?-i:\$\{?[A-Z_]+\}?)(?![^\s'\"]))"  # `$HF_TOKEN` only names a secret
_SECRET_IN_TEXT = rf"(?i)({_WORD}=|--(?:[a-z]{{1,20}}[_-]){{0,3}}{_WORD} ){_NO_VARIABLE}[^\s'\"]+"
_URL_PASSWORD = r"(://[^/\s:@]{1,200}:)[^/\s@]+(?=@)"


def is_secret(name: str, value: str = "") -> bool:
    return bool(re.search(_SECRET_NAME, name) or ("://" in value and masked_text(value) != value))


def masked_env(env: Mapping[str, str]) -> dict[str, str]:
    return {name: MASK if is_secret(name, value) else value for name, value in env.items()}


def masked_text(text: str) -> str:
    """Text with `token=...`, `--api-key ...` and a URL's password hidden."""
    lower = text.lower()
    # Most commands hold none of these, and are spared compiling the patterns.
    if any(map(lower.__contains__, ("token", "secret", "pass", "credential", "key"))):
        text = re.sub(_SECRET_IN_TEXT, rf"\1{MASK}", text)
    return re.sub(_URL_PASSWORD, rf"\1{MASK}", text) if "://" in text else text


def masked_words(words: Sequence[str]) -> list[str]:
    """An argv, where `--api-key` and its value are two words."""
    pairs = zip(["", *words], words, strict=False)
    return [
        MASK if before[:2] == "--" and masked_text(f"{before} x")[-1] != "x" else masked_text(word)
        for before, word in pairs
    ]


def masked_hook(hook: str) -> str:
    """A webhook's path is its password."""
    url = re.match(r"https?://(?:[^/@]*@)?([^/?]*)", hook)
    return f"{hook.partition(':')[0]}://{url[1]}/{MASK}" if url else masked_text(hook)
