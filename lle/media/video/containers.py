"""What each container holds so that players can play it. FFmpeg would write more, as tracks that none does."""

from dataclasses import dataclass, replace

BLU_RAY_SOUND = frozenset({"ac3", "eac3", "dts", "truehd", "pcm_bluray"})
_PCM = "pcm_s16le pcm_s16be pcm_s24le pcm_s24be pcm_s32le pcm_s32be pcm_f32le"


@dataclass(frozen=True)
class Container:
    label: str
    codecs: frozenset[str]  # of pictures, sound and subtitles
    sound_encoder: str = "aac"  # for any other sound
    lossless_encoder: str | None = None  # for other sound that has no loss yet
    is_iso: bool = False  # MP4 and its kin, which have edit lists and a place for XMP
    hides_sound: bool = False  # it can mark an encoder's first samples as not to be played
    rotates: bool = True
    has_times: bool = True  # without them, sound starts with the first frame and has no gaps
    mark_tag: str = "lle"  # where there is no XMP


def _codecs(*names: str) -> frozenset[str]:
    return frozenset(" ".join(names).split())


# By FFmpeg's name for the muxer.
CONTAINERS = {
    "mp4": Container(
        "MP4",
        _codecs("h264 hevc av1 vp9 mpeg4 mpeg2video aac mp3 ac3 eac3 dts alac flac opus mov_text", _PCM),
        is_iso=True,
        hides_sound=True,
    ),
    "mov": Container(
        "MOV",
        _codecs(
            "h264 hevc mpeg4 mpeg2video mjpeg prores dnxhd aac mp3 ac3 eac3 alac amr_nb mov_text",
            "pcm_u8 pcm_alaw pcm_mulaw adpcm_ima_qt",
            _PCM,
        ),
        lossless_encoder="pcm_s24le",
        is_iso=True,
        hides_sound=True,
    ),
    "3gp": Container("3GP", _codecs("h264 h263 mpeg4 aac amr_nb amr_wb mov_text"), is_iso=True, hides_sound=True),
    "matroska": Container(
        "MKV",
        _codecs(
            "h264 hevc av1 vp8 vp9 mpeg4 mpeg2video mjpeg prores ffv1 aac mp2 mp3 ac3 eac3 dts truehd alac flac opus",
            "vorbis pcm_u8 subrip ass webvtt dvd_subtitle dvb_subtitle hdmv_pgs_subtitle",
            _PCM,
        ),
        lossless_encoder="pcm_s24le",
        hides_sound=True,
    ),
    "webm": Container("WebM", _codecs("av1 vp8 vp9 opus vorbis webvtt"), "libopus", hides_sound=True),
    "avi": Container(
        "AVI",
        _codecs("aac mp2 mp3 ac3 pcm_u8 pcm_s16le pcm_s24le pcm_alaw pcm_mulaw adpcm_ima_wav adpcm_ms"),
        "pcm_s16le",
        lossless_encoder="pcm_s24le",
        rotates=False,
        has_times=False,
        mark_tag="encoded_by",
    ),
    "mpegts": Container(
        "MPEG-TS",
        _codecs("h264 hevc mpeg2video aac aac_latm mp2 mp3 ac3 eac3 dts opus dvb_subtitle"),
        rotates=False,
        mark_tag="service_provider",
    ),
}
BLU_RAY = replace(
    CONTAINERS["mpegts"], label="M2TS", codecs=CONTAINERS["mpegts"].codecs | BLU_RAY_SOUND | {"hdmv_pgs_subtitle"}
)
BLU_RAY_SUFFIXES = (".mts", ".m2ts")
