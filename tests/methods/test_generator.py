from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import gap, in_torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo
from torch.utils.flop_counter import FlopCounterMode

from lle.methods.lsgan.attention import MBCMHSA
from lle.methods.lsgan.curve import curve_logits, develop
from lle.methods.lsgan.discriminator import Discriminator
from lle.methods.lsgan.finishing import DEGREE, MOST_SHADOWS, curve_from, finish
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.settings import SHAPES, VARIANTS
from lle.methods.lsgan.thumbnail import thumbnail

sides = st.integers(1, 300)


@given(sides, sides, st.sampled_from([np.uint8, np.uint16]))
def test_thumbnail_is_adaptive_average_pooling(height, width, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (height, width, 3), dtype)
    expected = F.adaptive_avg_pool2d(torch.tensor(pixels / np.iinfo(dtype).max).permute(2, 0, 1), 128)
    assert gap(thumbnail(pixels, 128), expected.permute(1, 2, 0).numpy()) < 1e-6


def test_the_halo_follows_from_the_settings():
    assert 32 <= Generator(SHAPES["compact"]).geometry.halo <= 80
    assert Generator(replace(SHAPES["compact"], bottleneck_attention=True)).geometry.halo == 192


@pytest.mark.parametrize(
    ("variant", "blocks", "has_maps"),
    [("backbone", 0, False), ("mbcmhsa", 1, False), ("attention-map", 0, True), ("both", 5, True)],
)
def test_ablation_variants(variant, blocks, has_maps):
    generator = Generator(replace(SHAPES["paper"], **VARIANTS[variant]))
    assert sum(isinstance(module, MBCMHSA) for module in generator.modules()) == blocks
    assert bool(generator.analyse(torch.rand(1, 3, 128, 128))) == has_maps


def test_the_paper_s_shape_has_the_paper_s_kernels_and_its_map_loss_reaches_every_gate():
    generator = Generator(SHAPES["paper"])
    convs = {name: layer for name, layer in generator.named_modules() if isinstance(layer, torch.nn.Conv2d)}
    assert {layer.kernel_size for name, layer in convs.items() if ".branches." not in name} == {(5, 5)}
    guide = generator.analyse(torch.rand(2, 3, 16, 16))
    levels = guide["gates"].split(SHAPES["paper"].widths, dim=1)
    assert torch.allclose(guide["preview"], torch.stack([level.mean(1) for level in levels], dim=1))


def test_the_default_s_attention_maps_follow_the_picture():
    guide, _ = in_torch().runner.analyse(dark_photo())
    assert all(guide[name].std((2, 3)).mean() > 1e-3 for name in ("shadows", "gates"))


def test_the_default_s_multiply_adds():
    method, dark = in_torch().runner, dark_photo()
    with FlopCounterMode(display=False) as counter:
        method.enhance(dark)
    assert 4000 < counter.get_total_flops() / 2 / (400 * 600) < 23_700 / 3


@given(st.integers(0, 10**6), st.floats(0.7, 40), st.floats(0, MOST_SHADOWS))
def test_finishing_keeps_order_hue_black_and_white(seed, gain, shadows):
    one, draw = torch.ones(1, 1, 1, 1), torch.randn(1, DEGREE, 1, 1, generator=torch.Generator().manual_seed(seed))
    guide = {"black": 0 * one, "balance": one, "gain": gain * one, "shadows": shadows * one, "highlights": 0.03 * one}
    guide |= {"curve": curve_from(draw.clamp(-2, 2)), "saturation": torch.ones(1, 2, 1, 1), "peak_share": one}
    ramp, region = torch.linspace(0, 1, 256).expand(1, 3, 1, 256), torch.tensor([[0.0, 0, 1, 256]])
    greys = finish(ramp, guide, region)[0, 0, 0]
    assert (greys.diff() > 0).all() and greys[[0, -1]].tolist() == pytest.approx([0, 1], abs=1e-4)
    orange = finish(ramp * torch.tensor([1, 0.6, 0.2]).view(3, 1, 1), guide, region)[0, :, 0, 1:]
    assert orange.max() < 1.0001 and torch.allclose(orange[1], (orange[0] + orange[2]) / 2, atol=1e-4)


@given(st.floats(0.75, 1.35), st.floats(0, 0.1))
def test_white_balance_tints_the_shadows_and_not_white(red, black):
    one = torch.ones(1, 1, 1, 1)
    guide = {"black": black * one, "balance": torch.tensor([red, 1, 1]).view(1, 3, 1, 1), "highlights": one}
    guide |= {"gain": one, "shadows": 0 * one, "peak_share": one, "saturation": torch.ones(1, 2, 1, 1)}
    guide["curve"] = curve_from(torch.zeros(1, DEGREE, 1, 1))
    greys = torch.tensor([black + 0.02, 1]).expand(1, 3, 1, 2)
    shadow, white = finish(greys, guide, torch.tensor([[0.0, 0, 1, 2]]))[0, :, 0].T
    assert shadow[0] / shadow[1] == pytest.approx(red, abs=0.05)
    assert white.tolist() == pytest.approx([1, 1, 1], abs=1e-4)


@given(st.floats(-0.7, 0.7), st.floats(-2, 6), st.floats(0, 1))
def test_the_curve_never_reverses_greys(log_slope, shift, amount):
    ramp = torch.linspace(0, 1, 256).expand(1, 3, 1, 256)
    curve = torch.tensor([log_slope] * 3 + [shift] * 3).view(1, 6, 1, 1)
    logits = curve_logits(ramp, curve, torch.zeros(()), torch.tensor([[0.0, 0, 1, 256]]))
    assert (develop(ramp, logits, torch.tensor(amount), protect_highlights=True).diff() > 0).all()


def test_the_discriminator_has_the_paper_s_parts():
    def count(network, kind):
        return sum(isinstance(module, kind) for module in network.modules())

    full, plain = Discriminator(), Discriminator(plain=True)
    assert (count(full, MBCMHSA), count(full, torch.nn.TransformerEncoderLayer)) == (3, 3)
    assert (count(plain, MBCMHSA), count(plain, torch.nn.TransformerEncoderLayer)) == (0, 0)
    assert full(torch.rand(2, 3, 64, 100)).shape == (2, 1)
