"""Running a network in torch: device, precision, folded BatchNorm and tiles."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

import cv2
import numpy as np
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
        self._render_whole = Replayed(partial(_render_pixels, network))
        self._enhance_whole = Replayed(partial(_enhance_pixels, network, self._analysed, self._exposed))
        self._summarises_on_device = type(network).summary_of is not Network.summary_of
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
        if self.device.type == "cuda" and fits and controls.strength and controls.denoise != 0:
            with suppress(torch.OutOfMemoryError):
                return self._in_one_visit(rgb, controls)
        return super().enhance(rgb, controls)

    @torch.inference_mode()
    def _in_one_visit(self, rgb: Pixels, controls: Controls) -> Pixels:
        """A GPU takes less time for all the steps than the CPU for its part between them."""
        given = {"pixels": _staged(rgb, self.device)}
        given |= {} if self._summarises_on_device else {"summary": self._summary(rgb)}
        with self._turn():
            inputs = {name: tensor.to(self.device, non_blocking=True) for name, tensor in given.items()}
            inputs["strength"] = torch.full((), controls.strength, device=self.device)
            outputs = self._enhance_whole(self._controlled(inputs, controls))
            pixels = _fetched(outputs["pixels"])
            is_idle = self.is_idle(outputs, controls)
        if is_idle:
            return self.render(rgb, outputs, controls)
        result = np.empty(rgb.shape, rgb.dtype)  # the caller may keep many, and page-locked memory is scarce
        torch.from_numpy(result).copy_(pixels)
        return result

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
                planes = _render_planes(network, torch.from_numpy(to_planes(tile)), guide, place, core)
            return cv2.merge(list(planes.contiguous().numpy()))
        is_whole = tile.shape[0] >= region.picture_height and tile.shape[1] >= region.picture_width
        staged = _staged(tile, self.device)
        with self._turn():
            inputs = guide | {"pixels": staged.to(self.device, non_blocking=True), "region": place.to(self.device)}
            if is_whole and network:  # the tiles of one picture differ in shape, so they are not replayed
                return _fetched(self._render_whole(inputs)["pixels"]).numpy()[core]
            return _fetched(_render_pixels(network, inputs, core)["pixels"]).numpy()


def _enhance_pixels(network: Network, analysed: Replayed, exposed: Replayed, inputs: Tensors) -> Tensors:
    """`inputs` holds the strength and the grade too."""
    pixels = inputs["pixels"]
    image = _to_image(pixels.permute(2, 0, 1), 1)
    summary = inputs["summary"] if (found := network.summary_of(image)) is None else found
    guide = exposed(analysed({"summary": summary}) | {"summary": summary, "strength": inputs["strength"]})
    guide, region = guide | inputs, whole(image)
    with _half_precision(image):
        rendered = network.render_padded(image, guide, region)
    levels = _to_levels(graded(image, rendered, guide), pixels.dtype).permute(1, 2, 0).contiguous()
    return {"pixels": levels} | {name: guide[name] for name in guide.keys() & {"amount"}}


def _render_pixels(network: Network | None, inputs: Tensors, core: Core | None = None) -> Tensors:
    """A GPU reorders the channels itself. `inputs` holds the guide too."""
    planes = _render_planes(network, inputs["pixels"].permute(2, 0, 1), inputs, inputs["region"], core)
    return {"pixels": planes.permute(1, 2, 0).contiguous()}


def _render_planes(network: Network | None, planes: Tensor, guide: Maps, region: Tensor, core: Core | None) -> Tensor:
    """From 3 x H x W levels to levels of the same type."""
    tile = _to_image(planes, guide.get("input_gain", 1))
    image = rendered = tile[..., *core] if core else tile
    if network:
        with _half_precision(tile):
            rendered = network.render_core(tile, guide, region, core) if core else network.render(tile, guide, region)
    return _to_levels(graded(image, rendered, guide), planes.dtype)


def _half_precision(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, torch.float16, enabled=like.is_cuda, cache_enabled=False)


def _to_image(planes: Tensor, gain: Tensor | float) -> Tensor:
    image = planes[None].to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    return image.mul_(gain / (1 if planes.is_floating_point() else torch.iinfo(planes.dtype).max))


def _to_levels(image: Tensor, dtype: torch.dtype) -> Tensor:
    return (image if dtype.is_floating_point else image.mul_(torch.iinfo(dtype).max).round_().to(dtype))[0]


def _exposed(network: Network, inputs: Tensors) -> Maps:
    guide = dict(inputs)
    summary, strength = guide.pop("summary"), guide.pop("strength")
    return network.expose(guide, summary, strength)


def _staged(pixels: Pixels, device: torch.device) -> Tensor:
    """In page-locked memory, which a GPU reads several times as fast. Other threads use the GPU meanwhile."""
    is_readable = pixels.flags.writeable and min(pixels.strides) >= 0
    tensor = torch.from_numpy(pixels if is_readable else pixels.copy())
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=device.type == "cuda").copy_(tensor)


def _fetched(pixels: Tensor) -> Tensor:
    return torch.empty(pixels.shape, dtype=pixels.dtype, pin_memory=pixels.is_cuda).copy_(pixels)


def fold_batch_norm(network: Network) -> Network:
    """Merge each BatchNorm into the convolution right before it."""
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (conv, norm) in enumerate(zip(list(layers), list(layers)[1:])):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    return network
