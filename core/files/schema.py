"""JSON Schemas for editors, from the tables that the parsers read."""

from collections.abc import Mapping
from typing import Any

from jobterm.core.files import kinds
from jobterm.core.files.config import LOCAL_KEYS, POOL_KEYS, REMOTE_KEYS
from jobterm.core.files.keys import JOB_KEYS, Key
from jobterm.core.files.queuefile import FILE_KEYS

_JOB_KEYS = {"$ref": "#/definitions/jobKeys"}


def _described(keys: Mapping[str, Key]) -> dict[str, kinds.Schema]:
    return {name: {**key.kind.schema, "description": key.meaning} for name, key in keys.items()}


def _document(title: str, fields: Mapping[str, kinds.Schema]) -> dict[str, Any]:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        **kinds.record(**fields),
        "definitions": {"jobKeys": kinds.record(**_described(JOB_KEYS))},
    }


def queue_file_schema() -> dict[str, Any]:
    sections: dict[str, kinds.Schema] = {
        "params": {"type": "object", "description": "Placeholders with one value."},
        "defaults": _JOB_KEYS,
        "job": {"type": "array", "items": _JOB_KEYS, "minItems": 1, "description": "The steps."},
    }
    return _document("jobterm queue file", _described(FILE_KEYS) | sections) | {"required": ["job"]}


def config_schema() -> dict[str, Any]:
    remote = kinds.record(**_described(REMOTE_KEYS), defaults=_JOB_KEYS)
    return _document(
        "jobterm config",
        {
            "theme": {**kinds.STRING, "description": "A built-in theme, or one of your own."},
            "keys": {"type": "object", "additionalProperties": kinds.one_or_list(kinds.SCALAR)},
            "defaults": _JOB_KEYS,
            "local": kinds.record(**_described(LOCAL_KEYS)),
            "remote": {"type": "object", "additionalProperties": remote},
            "pool": {
                "type": "object",
                "additionalProperties": kinds.record(**_described(POOL_KEYS)),
            },
        },
    )
