"""What running on a GPU asks of the code. The first tests check that on the CPU; the others need CUDA."""

import gc
import weakref
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from helpers import gap, in_torch
from scenes import dark_photo
from torch.utils._python_dispatch import TorchDispatchMode

from lle import Enhancer, train
from lle.base.pixels import to_depth
from lle.methods.networks import network_class
from lle.methods.table import METHODS
from lle.runtime.controls import Controls
from lle.runtime.devices import choose_device
from lle.runtime.replay import PLAIN_CALLS
from lle.runtime.torch_runner import TorchRunner
from lle.training.data.feeding import in_processes
from lle.training.job import new_job, sampler_of
from lle.training.plan import Batch
from lle.training.stage import GRADIENT, Objective, prepare_stage

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
NETWORKS = [name for name, info in METHODS.items() if info.kind in ("ours", "learned")]
BUNDLED = [name for name in NETWORKS if (METHODS[name].weights or METHODS[name].kind == "classical")]
CPU = torch.device("cpu")


class Crossings(TorchDispatchMode):
    """Collects the operations that would pass values between Python and the device."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name = function.overloadpacket.__name__
        self.found |= {name} & {"lift_fresh", "_local_scalar_dense", "item", "nonzero", "is_nonzero", "equal"}
        return function(*arguments, **keywords or {})


def samplers(options, folder):
    job = new_job(options, folder, 1, on_gpu=False)
    return job, [sampler_of(job, stage) for stage in job.recipe.stages]


def test_crossings_are_noticed():
    with Crossings() as crossings:
        torch.ones(2).new_tensor([1.0]).item()
    assert crossings.found == {"lift_fresh", "_local_scalar_dense"}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_can_be_recorded(name):
    info = METHODS[name]
    network = (in_torch(name).runner if info.weights else TorchRunner(network_class(info)(), CPU)).method
    summary = torch.from_numpy(network.summarise(dark_photo())).permute(2, 0, 1)[None]
    tile, region, strength = torch.rand(1, 3, 64, 64), torch.tensor([[0.0, 0, 64, 64]]), torch.ones(())
    with Crossings() as crossings:
        network.render(tile, network.expose(network.analyse(summary), summary, strength), region)
    assert not crossings.found


@pytest.mark.parametrize(("mode", "shape"), list(product(["supervised", "unsupervised"], ["slim", "compact", "paper"])))
def test_our_losses_can_be_recorded(options, tmp_path, mode, shape):
    job, stages = samplers(replace(options, mode=mode, shape=shape), tmp_path)
    for sampler in stages:
        objective, samples = Objective(job.parts, sampler.stage.loss), sampler[0]
        with Crossings() as crossings:
            sum(objective(Batch.of(samples)).values()).backward()
        assert not crossings.found


def test_recordings_go_with_their_owners(options, tmp_path):
    job, (sampler, *_) = samplers(options, tmp_path)
    gc.disable()
    try:
        method = weakref.ref(TorchRunner(deepcopy(job.network), CPU))
        trainer = weakref.ref(prepare_stage(job.parts, sampler.stage, (), False).backward)
        assert method() is None and trainer() is None
    finally:
        gc.enable()


@pytest.mark.skipif("fork" not in torch.multiprocessing.get_all_start_methods(), reason="needs fork")
def test_processes_give_the_same_batches_in_order(options, tmp_path):
    sampler = samplers(options, tmp_path)[1][-1]
    with closing(in_processes(sampler, range(3, 8), workers=2)) as batches:
        for step, batch in zip(range(3, 8), batches, strict=True):
            assert all(torch.equal(tensor, batch[name]) for name, tensor in sampler[step].items())


@needs_cuda
@pytest.mark.parametrize("name", BUNDLED)
def test_cuda_agrees_with_the_cpu_before_and_after_recording(name):
    on_cpu, on_gpu = Enhancer(name, device="cpu"), Enhancer(name, device="cuda")
    for divisor in range(4, 16, 2):
        dark = dark_photo(divisor)[:201, :299]
        on_cpu.controls = on_gpu.controls = Controls(1 - divisor / 50)
        assert gap(on_gpu(dark), on_cpu(dark)) <= 2


@needs_cuda
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_cuda_takes_any_depth_and_layout(compact, dtype):
    dark = to_depth(dark_photo(), dtype)[::-1, ::2, ::-1]
    dark.flags.writeable = False
    assert gap(*(to_depth(enhance(dark), np.uint8) for enhance in (Enhancer(device="cuda"), compact))) <= 2


@needs_cuda
def test_a_small_gpu_gets_smaller_tiles():
    dark, method = np.tile(dark_photo(), (5, 4, 1)), Enhancer("compact", device="cuda").runner
    expected, before = method.enhance(dark), method.tile_pixels
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + (200 << 20)
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        assert gap(method.enhance(dark), expected) <= 1
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert method.tile_pixels < before


@needs_cuda
@pytest.mark.parametrize("mode", ["supervised", "unsupervised"])
def test_gradients_on_cuda_are_the_cpu_s_before_and_after_recording(options, tmp_path, monkeypatch, mode):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    job, stages = samplers(replace(options, init="compact" if mode == "supervised" else mode, crop=64), tmp_path)
    for sampler in stages:
        devices = (CPU, choose_device("cuda"))
        copies = [deepcopy(job.parts).to(device, memory_format=torch.channels_last) for device in devices]
        passes = [prepare_stage(parts, sampler.stage, (), False).backward for parts in copies]
        for step in range(PLAIN_CALLS + 3):
            on_cpu, on_gpu = (
                {
                    name: term.item()
                    for name, term in backward({k: t.to(device) for k, t in sampler[step].items()}).items()
                    if name != GRADIENT
                }
                for backward, device in zip(passes, devices)
            )
            assert on_gpu == pytest.approx(on_cpu, rel=2e-3, abs=1e-5)
            expected, found = (
                torch.cat([p.grad.cpu().flatten() for p in parts.parameters() if p.grad is not None])
                for parts in copies
            )
            assert (found - expected).norm() <= 0.03 * expected.norm()


@needs_cuda
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "fast"])
def test_every_method_trains_on_cuda(options, here, name):
    rows = [progress.row for progress in train(replace(options, method=name, steps=8), "run", device="cuda")]
    assert np.isfinite([row["generator"] for row in rows[1:]]).all() and len(rows) == 9
