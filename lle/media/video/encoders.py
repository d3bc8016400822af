"""Choosing a result's encoder, its layout of pixels and its rate."""

import os
from typing import Any

import numpy as np

from lle.media.video.clip import Survey

ENCODERS = {"h264": "libx264", "hevc": "libx265", "av1": "libsvtav1", "vp9": "libvpx-vp9", "prores": "prores_ks"}
OPTIONS = {
    "h264": {"preset": "veryfast"},
    "hevc": {"preset": "veryfast", "x265-params": "log-level=none"},
    "av1": {"preset": "10"},
    "vp9": {"b": "0", "deadline": "realtime", "cpu-used": "6"},
    "ffv1": {"level": "3"},
}
QUALITIES, USUAL_QUALITY, UNCHANGED_QUALITY = (1, 50, 75, 100), 75, 100
CRF = {"h264": (45, 26, 17, 6), "hevc": (45, 27, 18, 6), "av1": (63, 40, 27, 8), "vp9": (63, 38, 22, 6)}
PRORES_PROFILES = {25: "proxy", 50: "lt", 75: "standard", 100: "hq"}  # up to each quality
MOST_GROWTH = 1.7  # of the source's rate; the buffer's first filling brings a short clip to about 2
# Bits a pixel that even the smallest source may take at 1080p, and smaller pictures need more. Under it, blocks show.
LEAST_RATE = 0.035


def codec_for(muxer: str, source: str, is_deep: bool) -> str:
    takes_hevc = muxer not in ("avi", "3gp") and (source == "hevc" or (is_deep and source != "h264"))
    return "vp9" if muxer == "webm" else "hevc" if takes_hevc else "h264"


def options_for(codec: str, quality: int | None, found: Survey, first: Any, rate: float) -> dict[str, str]:
    """Without a `quality`, the size is held near the source's."""
    options, chosen = OPTIONS.get(codec, {}), quality or USUAL_QUALITY
    if codec == "av1":
        os.environ.setdefault("SVT_LOG", "0")  # its only switch; it would print its settings
    if codec == "prores":
        return {"profile": next(name for most, name in PRORES_PROFILES.items() if chosen <= most)}
    if codec not in CRF:
        return options
    options = options | {"crf": str(round(np.interp(chosen, QUALITIES, CRF[codec])))}
    if quality:
        return options
    pixels, seconds = first.width * first.height, found.seconds or found.shown / rate
    least = LEAST_RATE * (1920 * 1080 / pixels) ** 0.25 * pixels * rate
    most = int(min(max(MOST_GROWTH * 8 * found.bytes / seconds, least, 50_000), 1e8))
    if codec == "vp9":
        return options | {"b": str(most)}
    return options | {"maxrate": str(most), "bufsize": str(int(most * np.clip(seconds / 4, 0.25, 2)))}


def layout_for(codec: str, first: Any, is_deep: bool) -> str:
    name = first.format.name
    is_full = first.width % 2 or first.height % 2 or "444" in name or first.format.is_rgb
    chroma = "444" if is_full else "422" if "422" in name else "420"
    if codec == "prores":
        return "yuv422p10le"
    return f"yuv{'420' if codec == 'av1' else chroma}p{'10le' * is_deep}"
