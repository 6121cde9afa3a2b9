"""From Python's values to job keys as a queue file would hold them."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from jobterm.core.files.keys import check_key


def job_keys(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Check keywords as job keys. One that is None is left out."""
    keys = {key: plain(value) for key, value in keywords.items() if value is not None}
    for key, value in keys.items():
        check_key(key, value)
    return keys


def plain(value: Any) -> Any:
    if hasattr(value, "ref"):  # a job
        return value.ref
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(each) for each in value]
    return value
