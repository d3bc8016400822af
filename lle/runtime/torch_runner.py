"""Running a network in torch: device, precision, folded BatchNorm and tiles."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

import cv2
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from lle.base.pixels import Pixels
from lle.runtime.controls import Controls
from lle.runtime.costs import count_multiply_adds, count_parameters
from lle.runtime.grading import graded
from lle.runtime.network import Maps, Network
from lle.runtime.network_runner import NetworkRunner, to_planes
from lle.runtime.replay import Replayed, Tensors
from lle.runtime.runner import AUTOMATIC
from lle.runtime.tensors import whole
from lle.runtime.tiling import Core, Region
from lle.runtime.transfer import fetched, kept, staged, uploaded

GPU_TILE_PIXELS = 2048 * 2048


class TorchRunner(NetworkRunner):
    """It takes the network over, and changes it for speed."""

    def __init__(self, network: Network, device: torch.device) -> None:
        super().__init__(network)
        self.parameters = count_parameters(network)
        fold_batch_norm(network.eval().requires_grad_(False))
        network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network, self.device, self.device_name = network, device, str(device)
        self.tile_pixels = network.cpu_tile_pixels if device.type == "cpu" else GPU_TILE_PIXELS
        self._analysed = Replayed(lambda inputs: network.analyse(inputs["summary"]))
        self._exposed = Replayed(partial(_exposed, network))
        self._render_whole = Replayed(partial(_render_planes, network))
        self._guided = Replayed(partial(_guided, network))
        self._render_padded = Replayed(partial(_render_padded, network))
        self._cores = torch.get_num_threads()
        self._device_lock = threading.Lock()

    def multiply_adds(self, rgb: Pixels) -> int:
        return count_multiply_adds(lambda: self.render(rgb, self.expose(*self.analyse(rgb))))

    def to_array(self, value: Tensor) -> Pixels:
        return value.cpu().numpy()

    def from_array(self, array: Pixels) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    @torch.inference_mode()
    def analyse(self, rgb: Pixels) -> tuple[Maps, Tensor]:
        summary = self._summary(rgb)
        with self._turn():
            summary = summary.to(self.device)
            return self._analysed({"summary": summary}), summary

    @torch.inference_mode()
    def expose(self, guide: Maps, summary: Tensor, controls: Controls = AUTOMATIC) -> Maps:
        with self._turn():
            return self._exposed(guide | {"summary": summary, "strength": summary.new_full((), controls.strength)})

    def enhance(self, rgb: Pixels, controls: Controls = AUTOMATIC) -> Pixels:
        fits = rgb.shape[0] * rgb.shape[1] <= self.method.geometry.whole * self.tile_pixels
        if self.device.type == "cuda" and fits and controls.needs_method:
            with suppress(torch.OutOfMemoryError):
                return self.in_one_visit(rgb, controls)
        return super().enhance(rgb, controls)

    @torch.inference_mode()
    def in_one_visit(self, rgb: Pixels, controls: Controls) -> Pixels:
        """A GPU takes less time for all the steps than the CPU for its part between them."""
        pixels, summary = staged(rgb, self.device), None if self.network.is_all_torch else self._summary(rgb)
        with self._turn():
            planes = uploaded(pixels, self.device)
            source = {"planes": planes} if summary is None else {"summary": summary.to(self.device)}
            guide = self._guided(source | {"strength": torch.full((), controls.strength, device=self.device)})
            result = fetched(self._render_padded(self._controlled(guide, controls) | {"planes": planes})["planes"])
        return self.render(rgb, guide, controls) if self.is_idle(guide, controls) else kept(result)

    @contextmanager
    def shared(self, threads: int) -> Iterator[Callable[[int], None]]:
        self._cores = torch.get_num_threads()
        try:
            with super().shared(threads) as share:
                yield share
        finally:
            torch.set_num_threads(self._cores)

    def _turn(self) -> AbstractContextManager[object]:
        """A thread's share of the cores, or the whole GPU."""
        if (users := self._users) and (cores := max(1, self._cores // users)) != torch.get_num_threads():
            torch.set_num_threads(cores)
        return nullcontext() if self.device.type == "cpu" else self._device_lock

    def _summary(self, rgb: Pixels) -> Tensor:
        return torch.from_numpy(self.method.summarise(rgb)).permute(2, 0, 1)[None].contiguous()

    @torch.inference_mode()
    def _render_tile(
        self, guide: Maps, controls: Controls, is_idle: bool, tile: Pixels, region: Region, core: Core
    ) -> Pixels:
        network, place = None if is_idle else self.network, torch.tensor([region], dtype=torch.float32)
        if self.device.type == "cpu":
            with self._turn():
                inputs = guide | {"planes": torch.from_numpy(to_planes(tile)), "region": place}
                return cv2.merge(list(_render_planes(network, inputs, core)["planes"].contiguous().numpy()))
        is_whole = tile.shape[0] >= region.picture_height and tile.shape[1] >= region.picture_width
        pixels = staged(tile, self.device)
        with self._turn():
            inputs = guide | {"planes": uploaded(pixels, self.device), "region": place.to(self.device)}
            if is_whole and network:  # the tiles of one picture differ in shape, so they are not replayed
                return fetched(self._render_whole(inputs)["planes"]).numpy()[core]
            return fetched(_render_planes(network, inputs, core)["planes"]).numpy()


def _render_planes(network: Network | None, inputs: Tensors, core: Core | None = None) -> Tensors:
    """From 3 x H x W levels to levels of the same type. `inputs` holds the guide too."""
    planes, region = inputs["planes"], inputs["region"]
    tile = _to_image(planes, inputs.get("input_gain", 1))
    image = rendered = tile[..., *core] if core else tile
    if network:
        with _half_precision(tile):
            rendered = network.render_core(tile, inputs, region, core) if core else network.render(tile, inputs, region)
    return _to_levels(graded(image, rendered, inputs), planes.dtype)


def _render_padded(network: Network, inputs: Tensors) -> Tensors:
    image = _to_image(inputs["planes"])
    with _half_precision(image):
        rendered = network.render_padded(image, inputs, whole(image))
    return _to_levels(graded(image, rendered, inputs), inputs["planes"].dtype)


def _guided(network: Network, inputs: Tensors) -> Maps:
    summary = inputs["summary"] if "summary" in inputs else network.summarise_tensor(_to_image(inputs["planes"]))
    return network.expose(network.analyse(summary), summary, inputs["strength"])


def _exposed(network: Network, inputs: Tensors) -> Maps:
    guide = dict(inputs)
    summary, strength = guide.pop("summary"), guide.pop("strength")
    return network.expose(guide, summary, strength)


def _half_precision(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, torch.float16, enabled=like.is_cuda, cache_enabled=False)


def _to_image(planes: Tensor, gain: Tensor | float = 1) -> Tensor:
    full = 1 if planes.is_floating_point() else torch.iinfo(planes.dtype).max
    return planes[None].to(torch.float32, copy=True).mul_(gain / full)


def _to_levels(image: Tensor, dtype: torch.dtype) -> Tensors:
    return {"planes": (image if dtype.is_floating_point else image.mul_(torch.iinfo(dtype).max).round_().to(dtype))[0]}


def fold_batch_norm(network: Network) -> Network:
    """Merge each BatchNorm into the convolution right before it."""
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (conv, norm) in enumerate(zip(list(layers), list(layers)[1:])):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    return network
