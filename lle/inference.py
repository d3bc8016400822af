"""Running a network on pixels: device, precision, folded BatchNorm and tiles."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from lle.errors import LleError
from lle.network import Guide, Network
from lle.pixels import Pixels, white
from lle.tiling import GRID, Region, render_tiled

GPU_TILE_PIXELS = 2048 * 2048


class NetworkMethod:
    """A network as an `lle.methods.Method`. It takes the network over, and changes it for speed."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network = fold_batch_norm(network.eval().requires_grad_(False))
        self.network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device = device
        self.device_name = str(device)
        self.takes_strength = network.takes_strength
        self.tile_pixels = network.cpu_tile_pixels if device.type == "cpu" else GPU_TILE_PIXELS
        # Once it has freed a block this large, glibc keeps smaller ones and stops faulting them in for every layer.
        np.empty(31 << 20, np.uint8)

    @torch.inference_mode()
    def analyse(self, rgb: Pixels) -> tuple[Guide, Any]:
        summary = torch.from_numpy(self.network.summarise(rgb)).permute(2, 0, 1)[None].contiguous().to(self.device)
        with self._precision():
            return self.network.analyse(summary), summary

    @torch.inference_mode()
    def render(self, rgb: Pixels, guide: Guide, summary: Tensor, strength: float) -> Pixels:
        guide = self.network.expose(guide, summary, strength)
        if "amount" in guide and guide["amount"].item() == 0:
            return rgb
        while True:
            try:
                return render_tiled(partial(self._render_tile, guide), rgb, self.network.geometry, self.tile_pixels)
            except torch.OutOfMemoryError as error:
                if self.tile_pixels <= GRID * GRID:
                    raise LleError(f"{self.device} is out of memory at the smallest tile; try --device cpu") from error
                self.tile_pixels //= 4

    def _render_tile(self, guide: Guide, tile: Pixels, region: Region) -> Pixels:
        full = white(tile.dtype)
        planes = np.empty((3, *tile.shape[:2]), tile.dtype)
        cv2.split(tile, list(planes))
        image = torch.from_numpy(planes).to(self.device)[None].float().mul_(1 / full)
        with self._precision():
            output = self.network.render(image, guide, image.new_tensor([region]))
        output = output[0].float().clamp_(0, 1)
        if full > 1:
            output = output.mul_(full).round_().to(torch.uint8 if full == 255 else torch.uint16)
        return cv2.merge(list(output.contiguous().cpu().numpy()))

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.float16, enabled=self.device.type == "cuda")


def fold_batch_norm(network: Network) -> Network:
    """Merge each BatchNorm into the convolution right before it."""
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (conv, norm) in enumerate(zip(list(layers), list(layers)[1:])):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    return network
