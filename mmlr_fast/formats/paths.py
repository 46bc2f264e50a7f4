"""Paths, which are always local."""

import os
import re

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def local_path(path: str | os.PathLike[str]) -> str:
    """Refuse a URL, which the system would take for a relative path."""
    text = os.fsdecode(path)
    if _URL.match(text):
        raise ValueError(f"{text} is a URL, but only local paths work: download or mount it")
    return text
