"""Which of a clip's tags a result should have, and which of those it lacks."""

import re
from typing import Any

from lle.media.metadata.mark import OPENING

# Tags that describe the file as it was stored, and not what it shows.
STORAGE = ("major_brand", "minor_version", "compatible_brands", "encoder", "duration", "vendor_id")
STATISTICS = ("bps", "number_of_", "_statistics_")
NO_NAME = re.compile(r"handl|media|^\W*(gopro|ambarella|dji|video|sound|$)", re.IGNORECASE)  # what muxers fill in


def kept(tags: dict[str, str], strip_metadata: bool) -> dict[str, str]:
    if strip_metadata:
        return {name: value for name, value in tags.items() if name.lower() in ("language", "alpha_mode")}
    return {
        name: value
        for name, value in tags.items()
        if not name.lower().startswith(STORAGE + STATISTICS)
        and not value.startswith(OPENING)
        and not (name.lower() == "handler_name" and NO_NAME.search(value))
    }


def missing(of_file: dict[str, str], of_tracks: list[dict[str, str]], result: Any) -> list[str]:
    """Containers rename some tags, and reword others."""
    found = [item for part in (result, *result.streams) for item in part.metadata.items()]
    names, values = {name.lower() for name, _ in found}, {value for _, value in found} | {"und"}
    wanted = [item for tags in (kept(of_file, False), *of_tracks) for item in tags.items()]
    return list(dict.fromkeys(name for name, value in wanted if name.lower() not in names and value not in values))
