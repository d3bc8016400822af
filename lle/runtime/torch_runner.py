"""Running a network on pixels: device, precision, folded BatchNorm and tiles."""

from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from lle.base.pixels import Pixels
from lle.runtime.network import Maps, Network
from lle.runtime.replay import Replayed, Tensors
from lle.runtime.runner import Runner
from lle.runtime.tiling import Region

GPU_TILE_PIXELS = 2048 * 2048


class TorchRunner(Runner):
    """It takes the network over, and changes it for speed."""

    def __init__(self, network: Network, device: torch.device) -> None:
        super().__init__(fold_batch_norm(network.eval().requires_grad_(False)))
        network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device, self.device_name = device, str(device)
        self.tile_pixels = network.cpu_tile_pixels if device.type == "cpu" else GPU_TILE_PIXELS
        self._analysed = Replayed(lambda inputs: network.analyse(inputs["summary"]))
        self._exposed = Replayed(partial(_exposed, network))
        self._render_part = partial(_render_planes, network)
        self._render_whole = Replayed(self._render_part)
        # Once it has freed a block this large, glibc keeps smaller ones and stops faulting them in for every layer.
        np.empty(31 << 20, np.uint8)

    @torch.inference_mode()
    def analyse(self, rgb: Pixels) -> tuple[Maps, Tensor]:
        summary = torch.from_numpy(self.method.summarise(rgb)).permute(2, 0, 1)[None].contiguous().to(self.device)
        return self._analysed({"summary": summary}), summary

    @torch.inference_mode()
    def _expose(self, guide: Maps, summary: Tensor, strength: float) -> Maps:
        return self._exposed(guide | {"summary": summary, "strength": summary.new_full((), strength)})

    @torch.inference_mode()
    def _render_tile(self, guide: Maps, tile: Pixels, region: Region) -> Pixels:
        is_whole = tile.shape[0] >= region.picture_height and tile.shape[1] >= region.picture_width
        render = self._render_whole if is_whole else self._render_part  # the tiles of one picture differ in shape
        place = torch.tensor([region], dtype=torch.float32, device=self.device)
        return _to_pixels(render(guide | {"planes": _to_planes(tile, self.device), "region": place})["planes"])


def _render_planes(network: Network, inputs: Tensors) -> Tensors:
    """From 3 x H x W levels to levels of the same type. `inputs` holds the guide too."""
    planes = inputs["planes"]
    full = 1 if planes.is_floating_point() else torch.iinfo(planes.dtype).max
    with torch.autocast(planes.device.type, torch.float16, enabled=planes.is_cuda, cache_enabled=False):
        output = network.render(planes[None].float().mul_(1 / full), inputs, inputs["region"])
    output = output[0].float().clamp_(0, 1)
    return {"planes": output.mul_(full).round_().to(planes.dtype) if full > 1 else output}


def _exposed(network: Network, inputs: Tensors) -> Maps:
    guide = dict(inputs)
    summary, strength = guide.pop("summary"), guide.pop("strength")
    return network.expose(guide, summary, strength)


def _to_planes(pixels: Pixels, device: torch.device) -> Tensor:
    """A GPU reorders the channels itself. On the CPU, OpenCV does so faster than torch."""
    if device.type != "cpu":
        flat = torch.from_numpy(np.require(pixels.ravel(), requirements="W"))
        return flat.to(device).view(pixels.shape).permute(2, 0, 1).contiguous()
    planes = np.empty((3, *pixels.shape[:2]), pixels.dtype)
    cv2.split(pixels, list(planes))
    return torch.from_numpy(planes)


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
