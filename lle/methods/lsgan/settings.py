"""The shapes of the generator, and the switches of the paper's ablation (section 4.3)."""

from dataclasses import dataclass

from lle.base.errors import LleError
from lle.base.stored import stored

CURVES = ("none", "plain", "metered")


@dataclass(frozen=True)
class GeneratorSettings:
    shape: str = stored("shape")
    widths: tuple[int, ...] = stored("widths")
    kernel: int = stored("kernel")
    stem: int = stored("stem")  # pixel-unshuffle factor in front of the U-Net
    # "metered" adds the light meter, the anti-aliased stem and highlight protection to "plain".
    curve: str = stored("curve")
    bottleneck_attention: bool = stored("bottleneck_attention")  # an MBCMHSA in the U-Net
    attention_map: bool = stored("attention_map", True)  # the Attention Map Network
    map_attention: bool = stored("map_attention", True)  # an MBCMHSA after each of its modules
    as_published: bool = stored("as_published", False)  # otherwise with lighter blocks, and 1x1 kernels that only mix

    def __post_init__(self) -> None:
        if self.kernel not in range(1, 14, 2):
            raise LleError(f"the kernel size must be odd and at most 13, not {self.kernel}")
        levels = 4 if self.is_slim else 3
        if len(self.widths) != levels or not all(0 < width <= 512 for width in self.widths) or self.stem not in (1, 2):
            raise LleError(f"the generator needs {levels} widths of at most 512, and a stem of 1 or 2")
        if self.is_slim:
            if (self.kernel, self.curve, self.bottleneck_attention, self.attention_map) != (
                3,
                "finishing",
                False,
                True,
            ):
                raise LleError("the default weights' slim shape takes no --kernel, --curve or --bottleneck-attention")
        elif self.curve not in CURVES:
            raise LleError(f"unknown curve {self.curve!r}; choose from {', '.join(CURVES)}")
        if self.curve != "none" and not self.attention_map:
            raise LleError("the tone curve comes from the Attention Map Network; use --shape paper or --curve none")

    @property
    def is_slim(self) -> bool:
        return self.shape == "slim"


SHAPES = {
    "slim": GeneratorSettings("slim", (16, 32, 48, 64), 3, stem=2, curve="finishing", bottleneck_attention=False),
    "compact": GeneratorSettings("compact", (32, 64, 96), 3, stem=2, curve="metered", bottleneck_attention=False),
    "paper": GeneratorSettings(
        "paper", (16, 32, 64), 5, stem=1, curve="none", bottleneck_attention=True, as_published=True
    ),
}

VARIANTS = {
    name: {"bottleneck_attention": attention, "map_attention": attention, "attention_map": attention_map}
    for name, attention, attention_map in (
        ("backbone", False, False),
        ("mbcmhsa", True, False),
        ("attention-map", False, True),
        ("both", True, True),
    )
}
