"""Which files can be attached, and under which name."""

import re
from pathlib import PureWindowsPath

from services.domain.errors import InputError

MAX_FILE_MB = 10
MAX_FILES = 20
_MAX_NAME_LENGTH = 60
_SIGNATURES = {b"%PDF-": "pdf", b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpg"}


def checked_name(name: str, content: bytes) -> str:
    """A name that is safe in any archive, with the ending that its content calls for."""
    # Windows paths take both kinds of slash.
    stem = re.sub(r"[^\w-]+", "_", PureWindowsPath(name).stem).strip("_-")[:_MAX_NAME_LENGTH]
    if len(content) > MAX_FILE_MB * 2**20:
        raise InputError("{name} is larger than {limit} MB.", name=name[:80], limit=MAX_FILE_MB)
    for signature, ending in _SIGNATURES.items():
        if content.startswith(signature):
            return f"{stem or 'file'}.{ending}"
    raise InputError("{name} is not a PDF, PNG or JPEG file.", name=name[:80])
