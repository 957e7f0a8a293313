"""Digests of the package's own source, which tell whether two copies of it would compute alike."""

import hashlib
from functools import cache
from pathlib import Path

import gpudtw

PACKAGE = Path(gpudtw.__file__).parent


@cache
def source_digest(*markers: str) -> str:
    """A digest of the Python files that hold any of these words, or of all files if none is given."""
    texts = (path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"), key=Path.as_posix))
    chosen = (text for text in texts if not markers or any(marker in text for marker in markers))
    return hashlib.sha256("".join(chosen).encode()).hexdigest()[:12]
