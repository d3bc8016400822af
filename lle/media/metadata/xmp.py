"""Bringing XMP in line with what a result holds. It is edited as text, so that all else keeps its bytes."""

import re

from lle.media.metadata.exif import moves_of

PREVIEWS_AND_GAIN_MAPS = rb"xmp:Thumbnails|xap:Thumbnails|hdrgm:\w+|HDRGainMap:\w+"
MOTION = rb"G?Container:Directory|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
EXTENSION_LINK = rb"xmpNote:HasExtendedXMP"
ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))(\d)")
OTHER_AXIS = {b"x": b"y", b"y": b"x", b"w": b"h", b"h": b"w"}
END = b"</rdf:RDF>"
EMPTY = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b"</rdf:RDF></x:xmpmeta>"
)


def orientation_in(xmp: bytes | None) -> int | None:
    found = ORIENTATION.search(xmp or b"")
    return int(found[2]) if found else None


def refreshed(xmp: bytes | None, has_clip: bool) -> bytes | None:
    """For pixels without previews or gain maps."""
    if not xmp:
        return None
    text = _without(xmp, PREVIEWS_AND_GAIN_MAPS + b"|" + EXTENSION_LINK)
    if not has_clip:
        return without_motion(text)
    # The directory lists what follows the picture. Of that, only the clip is carried over.
    return re.sub(
        rb"<rdf:li\b(?:(?!</rdf:li>).)*?Semantic\W+(?!Primary|MotionPhoto)\w.*?</rdf:li>", b"", text, flags=re.S
    )


def upright(xmp: bytes, orientation: float | None) -> bytes:
    """For pixels that were turned. Faces are marked on the stored ones, as the Metadata Working Group lays down."""
    swaps, mirrors, flips = moves_of(orientation)

    def turned(found: re.Match[bytes]) -> bytes:
        text = found[0]
        if swaps:
            text = re.sub(rb"(st(?:Area|Dim):)([xywh])\b", lambda name: name[1] + OTHER_AXIS[name[2]], text)
        for axis in b"x" * mirrors + b"y" * flips:
            place = rb"(stArea:%c(?:=[\"']|>))(\d*\.?\d+(?:[eE]-?\d+)?)" % axis
            text = re.sub(place, lambda value: b"%s%.6g" % (value[1], 1 - float(value[2])), text)
        return text

    return re.sub(rb"<mwg-rs:Regions\b.*?</mwg-rs:Regions>", turned, ORIENTATION.sub(rb"\g<1>1", xmp), flags=re.S)


def without_motion(xmp: bytes) -> bytes:
    return _without(xmp, MOTION)


def joined(xmp: bytes | None, extension: bytes) -> bytes:
    """One packet with the descriptions of both."""
    inner = re.search(rb"<rdf:RDF\b[^>]*>(.*)</rdf:RDF>", extension, re.S)
    if not (inner and xmp and END in xmp) or xmp == EMPTY:
        return extension
    return xmp.replace(END, inner[1] + END, 1)


def linked(xmp: bytes | None, digest: bytes) -> bytes:
    """With the link by which a JPEG's first packet names its extension."""
    link = b'<rdf:Description rdf:about="" xmlns:xmpNote="http://ns.adobe.com/xmp/note/" %s="%s"/>'
    return (xmp or EMPTY).replace(END, link % (EXTENSION_LINK, digest) + END, 1)


def unpadded(xmp: bytes) -> bytes:
    return re.sub(rb"(</x:xmpmeta>)\s+", rb"\1", xmp)


def _without(xmp: bytes, names: bytes) -> bytes:
    xmp = re.sub(rb"<(" + names + rb")\b(?:[^>]*/>|.*?</\1>)", b"", xmp, flags=re.S)
    return re.sub(rb"\s(?:" + names + rb")=(?:\"[^\"]*\"|'[^']*')", b"", xmp)
