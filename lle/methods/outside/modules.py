"""A torch module as a method. It runs as it is: in float32, on the whole picture."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lle.base.pixels import Pixels
from lle.methods.outside.whole import WholePicture
from lle.runtime.costs import count_multiply_adds, count_parameters
from lle.runtime.devices import choose_device
from lle.runtime.runner import Runner


class ModuleRunner(Runner):
    def __init__(self, name: str, module: nn.Module, device: str, call: Callable[[Tensor], Any] | None = None) -> None:
        chosen = choose_device(device)
        module.eval().requires_grad_(False).to(chosen, torch.float32)

        @torch.no_grad()
        def on_pixels(rgb: Pixels) -> Any:
            result = (call or module)(torch.from_numpy(rgb).to(chosen).permute(2, 0, 1)[None].contiguous())
            if not isinstance(result, Tensor):
                return result
            result = result[0].permute(1, 2, 0) if result.ndim == 4 else result
            return (result.float() if result.is_floating_point() else result).contiguous().cpu().numpy()

        super().__init__(WholePicture(name, on_pixels))
        self.device_name, self.parameters = str(chosen), count_parameters(module)

    def multiply_adds(self, rgb: Pixels) -> int:
        return count_multiply_adds(lambda: self.enhance(rgb))
