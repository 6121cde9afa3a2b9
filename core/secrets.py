"""Keeping credentials out of what jobterm prints."""

import re
from collections.abc import Mapping, Sequence

MASK = "***"
_WORD = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|api[_-]?key|access[_-]?key)"
_SECRET_NAME = rf"(?i)(?:^|_)(?:{_WORD}|key|pass|pwd|auth)(?:_|$)|{_WORD}$"
_NO_VARIABLE = r"(?!(?-i:\$\{?[A-Z_]+\}?)(?![^\s'\"]))"  # `$HF_TOKEN` only names a secret
_PREFIX = r"(?:[a-z]{1,20}[_-]){0,3}"
_SECRET_IN_TEXT = rf"(?i)({_PREFIX}{_WORD}=|--{_PREFIX}{_WORD} ){_NO_VARIABLE}([^\s'\"]+)"
_URL_PASSWORD = r"(://[^/\s:@]{1,200}:)[^/\s@]+(?=@)"
# Models have tokens, keys and passes of their own.
_HARMLESS_NAME = (
    r"(?i)(?:^|[_.-])(?:(?:cls|class|pad|bos|eos|sep|unk|mask|start|end|stop|special|next|per)"
    r"[_-]token|(?:sort|group|index|primary|cache|label|text|image|input|output|target|metric"
    r"|monitor)[_-]key|(?:forward|backward|low|high|band)[_-]pass)(?:[_-]ids?)?$"
)
_SWITCH = r"(?i)true|false|yes|no|on|off|none|null|[01]?"
_SMALL_NUMBER = r"-?[0-9]{0,5}\.?[0-9]{1,5}(?:e-?[0-9]+)?"


def is_secret(name: str, value: str) -> bool:
    """Tell whether a variable or parameter looks like a credential, by its name and its value."""
    if "://" in value and masked_text(value) != value:
        return True
    return bool(re.search(_SECRET_NAME, name)) and not _is_harmless(name, value)


def _is_harmless(name: str, value: str) -> bool:
    if re.search(_HARMLESS_NAME, name) or re.fullmatch(_SWITCH, value):
        return True
    may_be_a_pin = re.search("(?i)pass|pwd|secret", name)
    return not may_be_a_pin and len(value) < 8 and bool(re.fullmatch(_SMALL_NUMBER, value))


def masked_env(env: Mapping[str, str]) -> dict[str, str]:
    return {name: MASK if is_secret(name, value) else value for name, value in env.items()}


def masked_text(text: str) -> str:
    """Hide `token=...`, `--api-key ...` and a URL's password in text."""
    lower = text.lower()
    # Most commands hold none of these, and are spared compiling the patterns.
    if any(map(lower.__contains__, ("token", "secret", "pass", "credential", "key"))):
        text = re.sub(_SECRET_IN_TEXT, _masked_value, text)
    return re.sub(_URL_PASSWORD, rf"\1{MASK}", text) if "://" in text else text


def _masked_value(found: re.Match[str]) -> str:
    return found[0] if _is_harmless(found[1][:-1], found[2]) else found[1] + MASK


def masked_words(words: Sequence[str]) -> list[str]:
    """Hide the secrets in an argv, where `--api-key` and its value are two words."""
    pairs = zip(["", *words], words, strict=False)
    return [MASK if _follows_secret_flag(*pair) else masked_text(pair[1]) for pair in pairs]


def _follows_secret_flag(flag: str, word: str) -> bool:
    names_one = flag[:2] == "--" and masked_text(f"{flag} x")[-1] != "x"
    return names_one and not _is_harmless(flag, word)


def masked_hook(hook: str) -> str:
    """Hide a hook's secrets. A webhook's path is its password."""
    url = re.match(r"https?://(?:[^/@]*@)?([^/?]*)", hook)
    return f"{hook.partition(':')[0]}://{url[1]}/{MASK}" if url else masked_text(hook)
