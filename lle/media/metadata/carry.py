"""Giving each piece of metadata the place that a format has for it, and naming what has none."""

from dataclasses import replace

from lle.media.metadata import exif, png_text, xmp
from lle.media.metadata.exif import Tag
from lle.media.picture import Metadata, left_out

JPEG_SEGMENT = 65533
MOST_JPEG_EXIF, MOST_JPEG_XMP = JPEG_SEGMENT - 6, JPEG_SEGMENT - 200  # less their prefixes, and a link
COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
TAG_OF_KEYWORD = {
    "copyright": Tag.Copyright,
    "author": Tag.Artist,
    "description": Tag.ImageDescription,
    "title": Tag.DocumentName,
    "software": Tag.Software,
}
NAMES = {
    "exif": "its EXIF",
    "xmp": "its XMP",
    "iptc": "its IPTC",
    "photoshop": "its Photoshop resources",
    "comment": "its comment",
    "motion_clip": "its motion clip",
}
# Of those, what each format has a place for. A comment has one in EXIF, too.
PLACES = {
    "jpeg": set(NAMES),
    "png": {"exif", "xmp", "iptc", "photoshop", "comment"},
    "tiff": {"exif", "xmp", "iptc", "photoshop"},
    "webp": {"exif", "xmp"},
    "avif": {"exif", "xmp"},
    "heic": {"exif", "xmp"},
    "bmp": set(),
}
RESOLUTION_IN_EXIF = ("webp", "avif", "heic")


def carried(metadata: Metadata, format_name: str) -> tuple[Metadata, tuple[str, ...]]:
    """The metadata as the format can hold it, and a note for all that it cannot."""
    places, lost = PLACES[format_name], list[str]()
    if format_name != "png":
        metadata = _from_png(metadata, places, lost)
    if format_name != "jpeg":
        metadata = _from_jpeg(metadata, lost)
    if metadata.mark and "xmp" in places:
        metadata = replace(metadata, xmp=metadata.mark.in_xmp(metadata.xmp))
    if metadata.comment and "comment" not in places and "exif" in places:
        block = exif.with_text(metadata.exif, Tag.UserComment, png_text.as_text(metadata.comment))
        metadata = replace(metadata, exif=block, comment=None) if block else metadata
    if metadata.dpi and format_name in RESOLUTION_IN_EXIF:
        metadata = replace(metadata, exif=exif.with_resolution(metadata.exif, metadata.dpi))
    for field, name in NAMES.items():
        if getattr(metadata, field) and field not in places:
            metadata = replace(metadata, **{field: None})  # type: ignore[arg-type]
            lost.append(name)
    notes = [f"{note}, which {format_name.upper()} cannot hold" for note in left_out(*lost)]
    return (_within_segments(metadata, notes) if format_name == "jpeg" else metadata), tuple(notes)


def _from_png(metadata: Metadata, places: set[str], lost: list[str]) -> Metadata:
    """Text goes to its EXIF tag, or else into the comment."""
    block, lines = metadata.exif, [metadata.comment] if metadata.comment else []
    for kind, content in metadata.png_chunks:
        if kind not in png_text.KINDS:
            lost += [f"its PNG chunk {kind.decode('latin-1')}"] * (kind not in COLOUR_CHUNKS)
            continue
        keyword, text = png_text.read(kind, content)
        tag = TAG_OF_KEYWORD.get(keyword.lower())
        if "exif" not in places:
            lost.append(f"its PNG text {keyword}")
        elif tag and (amended := exif.with_text(block, tag, png_text.as_text(text))):
            block = amended
        else:
            lines.append(text if keyword.lower() == "comment" else keyword.encode() + b": " + text)
    return replace(metadata, exif=block, comment=b"\n".join(lines) or None, png_chunks=())


def _from_jpeg(metadata: Metadata, lost: list[str]) -> Metadata:
    lost += [f"its maker's APP{marker & 15} segment" for marker, _ in metadata.jpeg_segments]
    packet = metadata.xmp and xmp.without_motion(metadata.xmp)
    packet = xmp.joined(packet, metadata.extended_xmp) if metadata.extended_xmp else packet
    return replace(metadata, xmp=packet, extended_xmp=None, jpeg_segments=())


def _within_segments(metadata: Metadata, notes: list[str]) -> Metadata:
    """A JPEG holds EXIF and XMP in one segment each. XMP may go on in further ones."""
    if metadata.exif and len(metadata.exif) > MOST_JPEG_EXIF:
        block, lost = exif.shrunk(metadata.exif, MOST_JPEG_EXIF)
        metadata = replace(metadata, exif=block)
        notes += [f"{note}, as JPEG holds only 64 KB of EXIF" for note in left_out(*lost)]
    if not metadata.xmp or len(metadata.xmp) <= MOST_JPEG_XMP:
        return metadata
    if len(packet := xmp.unpadded(metadata.xmp)) <= MOST_JPEG_XMP:
        return replace(metadata, xmp=packet)
    notes.append("its XMP is over 64 KB, so it is stored as extended XMP, which some programs do not read")
    whole = xmp.joined(packet, metadata.extended_xmp) if metadata.extended_xmp else packet
    return replace(metadata, xmp=None, extended_xmp=whole)
