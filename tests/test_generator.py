from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import gap
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo
from torch.utils.flop_counter import FlopCounterMode

from lle.methods.lsgan.attention import MBCMHSA
from lle.methods.lsgan.curve import curve_logits, develop
from lle.methods.lsgan.discriminator import Discriminator
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.settings import SHAPES
from lle.methods import load_method
from lle.runtime.tensors import cover
from lle.methods.lsgan.thumbnail import thumbnail
from lle.runtime.tiling import Geometry, render_tiled

sides = st.integers(1, 300)


@given(sides, sides, st.sampled_from([np.uint8, np.uint16]))
def test_thumbnail_is_adaptive_average_pooling(height, width, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (height, width, 3), dtype)
    expected = F.adaptive_avg_pool2d(torch.tensor(pixels / np.iinfo(dtype).max).permute(2, 0, 1), 128)
    assert gap(thumbnail(pixels), expected.permute(1, 2, 0).numpy()) < 1e-6


@given(sides, sides, st.booleans())
def test_a_tile_sees_its_part_of_the_stretched_maps(height, width, channels_last):
    maps = torch.rand(1, 4, 32, 32, generator=torch.Generator().manual_seed(0))
    top, left = height // 3, width // 2
    expected = F.interpolate(maps, (height, width), mode="bilinear")[..., top:, left:]
    found = cover(maps, torch.tensor([[top, left, height, width]]).float(), expected, channels_last=channels_last)
    assert torch.allclose(found, expected, atol=1e-4)


@given(sides, sides, st.sampled_from([Geometry(), Geometry(16, 48), Geometry(1, 23, 13)]), st.integers(500, 20000))
def test_tiles_cover_the_picture_and_know_their_place(height, width, geometry, budget):
    pixels = np.random.default_rng(0).integers(0, 255, (height, width, 3), np.uint8)

    def render(tile, region):
        assert all(side % geometry.multiple == 0 and side >= geometry.minimum for side in tile.shape[:2])
        assert region.top % geometry.multiple == 0
        assert (tile[0, 0] == pixels[region.top, region.left]).all()
        return tile + 1

    assert (render_tiled(render, pixels, geometry, budget) == pixels + 1).all()


@pytest.mark.parametrize("name", ["compact", "fast", "supervised", "unsupervised"])
def test_tiled_equals_untiled(name):
    dark = dark_photo(9, 2)[:397, :589]
    method = load_method(name, None, "cpu")[1]
    analysis, method.tile_pixels = method.analyse(dark), 10**7
    whole = method.render(dark, *analysis, 1)
    method.tile_pixels = 140 * 140
    assert gap(method.render(dark, *analysis, 1), whole) <= 1


def test_running_out_of_memory_falls_back_to_smaller_tiles(monkeypatch):
    dark, method = dark_photo(), load_method("compact", None, "cpu")[1]
    expected, render = method.render(dark, *method.analyse(dark), 1), method.network.render

    def small_device(tile, *rest):
        if tile[0, 0].numel() > 100_000:
            raise torch.OutOfMemoryError
        return render(tile, *rest)

    monkeypatch.setattr(method.network, "render", small_device)
    assert gap(method.render(dark, *method.analyse(dark), 1), expected) <= 1


def test_the_halo_follows_from_the_settings():
    assert 32 <= Generator(SHAPES["compact"]).geometry.halo <= 80
    assert Generator(replace(SHAPES["compact"], bottleneck_attention=True)).geometry.halo == 192


@pytest.mark.parametrize(
    ("variant", "blocks", "has_maps"),
    [("backbone", 0, False), ("mbcmhsa", 1, False), ("attention-map", 0, True), ("both", 5, True)],
)
def test_ablation_variants(variant, blocks, has_maps):
    generator = Generator(SHAPES["paper"].variant(variant))
    assert sum(isinstance(module, MBCMHSA) for module in generator.modules()) == blocks
    assert bool(generator.analyse(torch.rand(1, 3, 128, 128))) == has_maps


def test_the_default_s_multiply_adds():
    method, dark = load_method("compact", None, "cpu")[1], dark_photo()
    assert not any(isinstance(module, MBCMHSA) for module in method.network.backbone.modules())
    with FlopCounterMode(display=False) as counter:
        method.render(dark, *method.analyse(dark), 1)
    assert 5e9 < counter.get_total_flops() / 2 <= 6.1e9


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
    assert full(torch.rand(2, 3, 64, 100)).shape == (2, 6, 1)
