import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from lle import Enhancer, read_picture
from lle.base.guard import Guard
from lle.methods.table import METHODS

LLE = [sys.executable, "-m", "lle"]
ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def save(path, pixels, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.ascontiguousarray(pixels)).save(path, **options)
    return path


def in_torch(name="compact", **settings):
    """Named as a file, bundled weights run in torch and not from the traced graphs."""
    return Enhancer(name, METHODS[name].weights, device="cpu", **settings)


def output(path):
    return Guard().file(Path(path), replace=True)


def run_lle(*arguments, **options):
    """In a process of its own."""
    return subprocess.run([*LLE, *map(str, arguments)], capture_output=True, timeout=120, **options)


def start_lle(*arguments, **options):
    """A shell that runs the tests in the background would pass on that Ctrl-C is to be ignored."""
    return subprocess.Popen(
        [*LLE, *map(str, arguments)], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    )


def results_on(folder, enhance):
    for dark, label in zip(*(sorted((folder / side).iterdir()) for side in ("low", "high")), strict=True):
        yield enhance(read_picture(dark).colour), read_picture(label).colour


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).max()


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def modules_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lle", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def torchrun(*arguments):
    """Two processes on the loopback address."""
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    command = [sys.executable, *launcher, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr
