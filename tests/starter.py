"""The prototype's weights as lle checkpoints. Their tensors already have our names."""

from dataclasses import asdict, replace

from safetensors.torch import load_file

from lle.checkpoints import Checkpoint
from lle.gan.settings import SHAPES

SETTINGS = {
    "compact": replace(SHAPES["compact"], curve="plain", bottleneck_attention=True),
    "supervised": SHAPES["paper"],
    "unsupervised": SHAPES["paper"],
}


def starter_checkpoint(folder, name):
    return Checkpoint("lsgan", load_file(folder / f"{name}.safetensors"), asdict(SETTINGS[name]))
