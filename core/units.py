"""Durations, sizes and moments, as people write and read them."""

import re
import time

from jobterm.core.errors import BadInput

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_MIB = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
_NUMBER = r"([0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})"


def parse_duration(text: str) -> float:
    """Read a duration as seconds. Forms that Slurm and a clock read differently are refused."""
    spelled = " ".join(text.lower().split())
    clock = re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6}):([0-5]?[0-9]):([0-5]?[0-9])", spelled)
    clock = clock or re.fullmatch(r"([0-9]{1,4})-([0-9]{1,6})(?::([0-5]?[0-9]))?()", spelled)
    if clock:
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    if re.fullmatch(_NUMBER, spelled):
        raise BadInput(f'{spelled} is ambiguous: add a unit, as in "{spelled}m" or "{spelled}h"')
    if re.fullmatch(r"[0-9]+:[0-9]+", spelled):
        raise BadInput(
            f'"{spelled}" is ambiguous: write "{spelled}:00" for hours and minutes, '
            f'or "00:{spelled}" for minutes and seconds'
        )
    part = _NUMBER + r" ?([a-z]+)"
    parts = re.findall(part, spelled)
    whole = re.fullmatch(f"(?:{part},? ?)+", spelled)
    if not whole or any(unit not in _SECONDS for _, unit in parts):
        raise BadInput(
            f'"{text[:80]}" is not a duration: write "90m", "1h 30m", "2d" or "24:00:00"'
        )
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def spell_duration(seconds: float) -> str:
    """Write the exact duration, in a form that `parse_duration` reads back."""
    parts = []
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        count, seconds = divmod(seconds, length)
        if count:
            parts.append(f"{count:.0f}{unit}")
    if seconds or not parts:
        parts.append(f"{seconds:.6f}".rstrip("0").rstrip(".") + "s")
    return " ".join(parts)


def short_duration(seconds: float) -> str:
    """Round a duration for a table cell."""
    whole = max(0, int(seconds))
    if whole < 60:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m"
    if whole < 86400:
        return f"{whole // 3600}h{whole % 3600 // 60:02d}m"
    return f"{whole // 86400}d{whole % 86400 // 3600:02d}h"


def parse_size(text: str) -> int:
    """Read a size as MiB, rounded up. G, GB and GiB all mean 1024 MiB, as to the schedulers."""
    spelled = " ".join(text.lower().split())
    if re.fullmatch(_NUMBER, spelled):
        raise BadInput(f'{spelled} is ambiguous: add a unit, as in "{spelled}G" or "{spelled}M"')
    match = re.fullmatch(_NUMBER + r" ?([kmgt])(?:i?b|i)?", spelled)
    if not match:
        raise BadInput(f'"{text[:80]}" is not a size: write "500M", "8G" or "1.5T"')
    return int(-(-float(match[1]) * _MIB[match[2]] // 1))


def spell_size(mib: int) -> str:
    """Write the exact size, in a form that `parse_size` reads back."""
    return f"{mib // 1024}G" if mib and mib % 1024 == 0 else f"{mib}M"


def short_size(mib: float) -> str:
    return f"{mib / 1024:.1f}".removesuffix(".0") + "G" if mib >= 1024 else f"{mib:.0f}M"


def short_bytes(count: int) -> str:
    return short_size(count / 2**20) if count >= 2**20 else f"{-(-count // 1024)}K"


def parse_moment(text: str, now: float) -> float:
    """Read a date and time, or the next time that the clock shows "HH:MM"."""
    from datetime import datetime, timedelta

    try:
        if clock := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?", text.strip()):
            hour, minute, second = (int(part or 0) for part in clock.groups())
            today = datetime.fromtimestamp(now)
            moment = today.replace(hour=hour, minute=minute, second=second, microsecond=0)
            return (moment + timedelta(days=moment < today)).timestamp()
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(f'"{text}" is not a time: write "22:00" or "2030-01-31 22:00"') from None


def iso_moment(moment: float) -> str:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(moment))
    return f"{stamp[:-2]}:{stamp[-2:]}"


def short_moment(moment: float, now: float) -> str:
    then = time.localtime(moment)
    if then[:3] == time.localtime(now)[:3]:
        return time.strftime("%H:%M", then)
    return time.strftime("%a %H:%M" if abs(moment - now) < 6 * 86400 else "%b %d %H:%M", then)
