"""Running a network in torch: device, precision, folded BatchNorm and tiles."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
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
        self._render_whole = Replayed(partial(_render_planes, network))
        self._cores = torch.get_num_threads()
        self._device_lock = threading.Lock()

    def multiply_adds(self, rgb: Pixels) -> int:
        return count_multiply_adds(lambda: self.enhance(rgb))

    def to_array(self, value: Tensor) -> Pixels:
        return value.cpu().numpy()

    def from_array(self, array: Pixels) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    @torch.inference_mode()
    def analyse(self, rgb: Pixels) -> tuple[Maps, Tensor]:
        summary = torch.from_numpy(self.method.summarise(rgb)).permute(2, 0, 1)[None].contiguous()
        with self._turn():
            summary = summary.to(self.device)
            return self._analysed({"summary": summary}), summary

    @torch.inference_mode()
    def expose(self, guide: Maps, summary: Tensor, controls: Controls = AUTOMATIC) -> Maps:
        with self._turn():
            return self._exposed(guide | {"summary": summary, "strength": summary.new_full((), controls.strength)})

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

    @torch.inference_mode()
    def _render_tile(
        self, guide: Maps, controls: Controls, is_idle: bool, tile: Pixels, region: Region, core: Core
    ) -> Pixels:
        is_whole = tile.shape[0] >= region.picture_height and tile.shape[1] >= region.picture_width
        with self._turn():
            place = torch.tensor([region], dtype=torch.float32, device=self.device)
            inputs = guide | {"planes": _to_planes(tile, self.device), "region": place}
            if is_whole and not is_idle:  # the tiles of one picture differ in shape, so they are not replayed
                return _to_pixels(self._render_whole(inputs)["planes"])[core]
            return _to_pixels(_render_planes(None if is_idle else self.network, inputs, core)["planes"])


def _render_planes(network: Network | None, inputs: Tensors, core: Core | None = None) -> Tensors:
    """From 3 x H x W levels to levels of the same type. `inputs` holds the guide too."""
    planes, region = inputs["planes"], inputs["region"]
    full = 1 if planes.is_floating_point() else torch.iinfo(planes.dtype).max
    tile = planes[None].float().mul_(inputs.get("input_gain", 1) / full)
    image = rendered = tile[..., *core] if core else tile
    if network:
        with torch.autocast(planes.device.type, torch.float16, enabled=planes.is_cuda, cache_enabled=False):
            rendered = network.render_core(tile, inputs, region, core) if core else network.render(tile, inputs, region)
    output = graded(image, rendered, inputs)
    return {"planes": (output.mul_(full).round_().to(planes.dtype) if full > 1 else output)[0]}


def _exposed(network: Network, inputs: Tensors) -> Maps:
    guide = dict(inputs)
    summary, strength = guide.pop("summary"), guide.pop("strength")
    return network.expose(guide, summary, strength)


def _to_planes(pixels: Pixels, device: torch.device) -> Tensor:
    """A GPU reorders the channels itself."""
    if device.type == "cpu":
        return torch.from_numpy(to_planes(pixels))
    flat = torch.from_numpy(np.require(pixels.ravel(), requirements="W"))
    return flat.to(device).view(pixels.shape).permute(2, 0, 1).contiguous()


def _to_pixels(planes: Tensor) -> Pixels:
    if not planes.is_cpu:
        return planes.permute(1, 2, 0).contiguous().cpu().numpy()
    return cv2.merge(list(planes.contiguous().numpy()))


def fold_batch_norm(network: Network) -> Network:
    """Merge each BatchNorm into the convolution right before it."""
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (conv, norm) in enumerate(zip(list(layers), list(layers)[1:])):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    return network
