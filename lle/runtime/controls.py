"""What the user asks for on top of a method's own result, as two tables of gains and a mixing of colours."""

from dataclasses import dataclass, fields

import numpy as np

from lle.base.checks import check_number
from lle.base.pixels import LUMA, Pixels, exposed_light, linear_to_srgb, srgb_to_linear

TONE, COLOUR = ("shadows", "highlights", "blacks"), ("saturation", "warmth")
RANGES = {"strength": (0, 2), "exposure": (-10, 10), "denoise": (0, 1)}  # the others are from -1 to 1
LEVELS = np.linspace(0, 1, 255 * 64 + 1)
SRGB_OFFSET = 0.055  # with it added, a gain on sRGB's levels is a gain in linear light


@dataclass(frozen=True)
class Controls:
    strength: float = 1.0
    exposure: float = 0.0
    shadows: float = 0.0
    highlights: float = 0.0
    blacks: float = 0.0
    saturation: float = 0.0
    warmth: float = 0.0
    denoise: float | None = None  # the method's own choice

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name != "denoise":
                check_number(f"the {name}", value, *RANGES.get(name, (-1, 1)))
                object.__setattr__(self, name, float(value))

    @property
    def given(self) -> dict[str, float]:
        return {part.name: value for part in fields(self) if (value := getattr(self, part.name)) != part.default}

    @property
    def adjusts(self) -> bool:
        return any(getattr(self, name) for name in ("exposure", *TONE, *COLOUR))

    @property
    def needs_method(self) -> bool:
        return bool(self.strength or self.denoise)

    def exposure_gains(self) -> Pixels | None:
        """For each of `LEVELS`, the gain of a channel that has it."""
        if not self.exposure:
            return None
        levels = LEVELS.clip(1e-9)
        return (linear_to_srgb(exposed_light(srgb_to_linear(levels), self.exposure)) / levels).astype(np.float32)

    def tone_gains(self) -> Pixels | None:
        """For each of `LEVELS`, the gain of a pixel whose largest channel has it. So colours are kept."""
        if not any(getattr(self, name) for name in TONE):
            return None
        toned = LEVELS * 2 ** (1.3 * self.shadows * (1 - LEVELS / 0.65).clip(0) ** 2)
        upper = ((toned - 0.4) / 0.6).clip(0)
        toned = toned + self.highlights * (0.53 if self.highlights > 0 else 0.9) * upper**2 * (1 - upper)
        toned = toned + self.blacks * 0.08 * (1 - toned / 0.5).clip(0) ** 2
        return ((toned.clip(0, 1) + SRGB_OFFSET) / (LEVELS + SRGB_OFFSET)).astype(np.float32)

    def mixing(self) -> Pixels | None:
        """3x3. A grey keeps its brightness."""
        if not any(getattr(self, name) for name in COLOUR):
            return None
        balance, grey = np.exp(self.warmth * np.array([0.11, 0, -0.15])), np.tile(LUMA, (3, 1))
        vividness = grey + (1 + self.saturation) * (np.eye(3) - grey)
        return (vividness * balance / (balance @ LUMA)).astype(np.float32)
