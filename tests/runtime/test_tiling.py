import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import gap, in_torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo

from lle import Enhancer
from lle.runtime.tensors import cover
from lle.runtime.tiling import Geometry, render_tiled

sides = st.integers(1, 300)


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

    def render(tile, region, core):
        assert all(side % geometry.multiple == 0 and side >= geometry.minimum for side in tile.shape[:2])
        assert region.top % geometry.multiple == 0
        assert (tile[0, 0] == pixels[region.top, region.left]).all()
        return tile[core] + 1

    assert (render_tiled(render, pixels, geometry, budget) == pixels + 1).all()


@pytest.mark.parametrize(("width", "is_cut"), [(300, False), (301, True)])
def test_a_picture_of_a_few_tiles_is_not_cut(width, is_cut):
    places = []

    def render(tile, region, core):
        places.append(region)
        return tile[core]

    render_tiled(render, np.zeros((100, width, 3), np.uint8), Geometry(4, 16, whole=3), 100 * 100)
    assert (len(places) > 1) == is_cut


@pytest.mark.parametrize("name", ["compact", "fast", "supervised", "unsupervised"])
def test_tiled_equals_untiled(name):
    dark = dark_photo(9, 2)[:397, :589]
    method = Enhancer(name, device="cpu").runner
    analysis, method.tile_pixels = method.analyse(dark), 10**7
    whole = method.render(dark, method.expose(*analysis))
    method.tile_pixels = 140 * 140
    assert gap(method.render(dark, method.expose(*analysis)), whole) <= 1


def test_running_out_of_memory_falls_back_to_smaller_tiles(monkeypatch):
    dark, method = dark_photo(), in_torch().runner
    expected, render = method.enhance(dark), method.method.tone.lift

    def small_device(tile, *rest):
        if tile[0, 0].numel() > 150_000:
            raise torch.OutOfMemoryError
        return render(tile, *rest)

    monkeypatch.setattr(method.method.tone, "lift", small_device)
    assert gap(method.enhance(dark), expected) <= 1
