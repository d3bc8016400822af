"""The shapes of the generator, and the switches of the paper's ablation (section 4.3)."""

from dataclasses import dataclass, replace

from lle.errors import LleError

CURVES = ("none", "plain", "metered")


@dataclass(frozen=True)
class GeneratorSettings:
    shape: str
    widths: tuple[int, int, int]
    kernel: int
    stem: int  # pixel-unshuffle factor in front of the U-Net
    curve: str  # "metered" adds the light meter, the anti-aliased stem and highlight protection to "plain"
    bottleneck_attention: bool  # an MBCMHSA in the U-Net
    attention_map: bool = True  # the Attention Map Network
    map_attention: bool = True  # an MBCMHSA after each of its modules

    def __post_init__(self) -> None:
        if self.kernel not in range(1, 14, 2):
            raise LleError(f"the kernel size must be odd and at most 13, not {self.kernel}")
        if len(self.widths) != 3 or not all(0 < width <= 512 for width in self.widths) or self.stem not in (1, 2):
            raise LleError("the generator needs three widths of at most 512, and a stem of 1 or 2")
        if self.curve not in CURVES:
            raise LleError(f"unknown curve {self.curve!r}; choose from {', '.join(CURVES)}")
        if self.curve != "none" and not self.attention_map:
            raise LleError("the tone curve comes from the Attention Map Network; use --shape paper or --curve none")

    def variant(self, name: str) -> "GeneratorSettings":
        attention, attention_map = VARIANTS[name]
        return replace(self, bottleneck_attention=attention, map_attention=attention, attention_map=attention_map)


SHAPES = {
    "compact": GeneratorSettings("compact", (32, 64, 96), 3, stem=2, curve="metered", bottleneck_attention=False),
    "paper": GeneratorSettings("paper", (16, 32, 64), 5, stem=1, curve="none", bottleneck_attention=True),
}

# With MBCMHSA, with the Attention Map Network
VARIANTS = {"backbone": (False, False), "mbcmhsa": (True, False), "attention-map": (False, True), "both": (True, True)}
