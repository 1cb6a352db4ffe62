"""The choice of a reply's format by the Accept header."""

import re
from collections.abc import Sequence

JSON = "application/json"

_QUALITY = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")


def preferred(accept: str, offered: Sequence[str]) -> str:
    """The offer that the client ranks highest, or the first if it names none of them."""
    best, best_quality = offered[0], 0.0
    for entry in accept.lower().split(","):
        media_type = entry.partition(";")[0].strip()
        quality = float(stated[1]) if (stated := _QUALITY.search(entry)) else 1.0
        if media_type in offered and quality > best_quality:
            best, best_quality = media_type, quality
    return best
