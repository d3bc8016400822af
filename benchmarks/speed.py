"""Every speed and memory figure in docs/benchmarks.md. Name sections to run only those."""

import argparse
import io
import itertools
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import peers
import torch
from inputs import SIZES, dark_clip, dark_picture, photos
from PIL import ExifTags, Image
from scipy.io import savemat
from threadpoolctl import threadpool_limits
from timing import each_further, lle, python, race, show

from lle import Enhancer, Picture, score, write_picture
from lle.base.guard import Guard
from lle.base.pixels import Pixels
from lle.enhancing.plan import plan_batch
from lle.enhancing.tasks import Choices
from lle.media.picture import Metadata
from lle.media.profiles import adobe_rgb_profile
from lle.methods.networks import network_class
from lle.methods.table import METHODS
from lle.runtime.checkpoints import Checkpoint, save_checkpoint
from lle.runtime.devices import choose_device

ROOT, RELEASE = Path(__file__).parents[1], "108c180"
DEVICE = choose_device()


def peer_on(peer: peers.Peer, pixels: Pixels, dtype: torch.dtype = torch.float32) -> Callable[[], float]:
    """The network alone: unlike ours, a peer is spared the way from and to 8 bits."""
    image = (torch.tensor(pixels).permute(2, 0, 1)[None].contiguous() / 255).to(DEVICE, dtype)
    return torch.no_grad()(lambda: peer(image)[0, 0, 0, 0].item())


def against_peers(data: Path, scratch: Path) -> None:
    half = torch.float16 if DEVICE.type == "cuda" else torch.float32
    contests = [
        ("compact", "zero-dce", peers.zero_dce(DEVICE, half), half),
        ("fast", "sci", peers.sci(DEVICE), torch.float32),
    ]
    rows: list[list[object]] = []
    for ours, theirs, peer, dtype in contests:
        enhancers = Enhancer(ours), Enhancer(theirs)
        for size in ("600x400", "1080p", "12 MP"):
            pixels = dark_picture(*SIZES[size])
            own, tuned, eager = race(*(partial(e, pixels) for e in enhancers), peer_on(peer, pixels, dtype))
            rows.append([ours, theirs, size, own, eager, f"{eager / own:.1f}x", tuned, f"{tuned / own:.1f}x"])
    show(f"Seconds on {DEVICE}", ["Ours", "Peer", "Size", "Ours", "Peer, eager", "Ratio", "Peer, tuned", "Ratio"], rows)


def scaling(data: Path, scratch: Path) -> None:
    enhance, rows = Enhancer(), []
    for megapixels in (1, 10, 100):
        pixels = dark_picture(*(round(side * (megapixels / 12) ** 0.5) for side in SIZES["12 MP"]))
        (seconds,) = race(partial(enhance, pixels), seconds=1)
        rows.append([megapixels, seconds, seconds / megapixels])
    show("compact by size", ["Megapixels", "Seconds", "Seconds a megapixel"], rows)


def commands(data: Path, scratch: Path) -> None:
    own, theirs = race(partial(lle, "--help"), partial(python, "-c", "import torch"))
    rows: list[list[object]] = [["lle --help against importing torch", own, theirs, own / theirs]]
    enhance = Enhancer()
    for size, count in (("600x400", 100), ("1080p", 20), ("12 MP", 5)):
        folder, pixels = photos(scratch / size, size, count + 1), dark_picture(*SIZES[size])
        sources = (folder, folder / "0.jpg")
        whole, start = (min(lle("enhance", s, "-o", scratch / "out", "--overwrite")[0] for _ in "12") for s in sources)
        (alone,) = race(lambda: [enhance(pixels) for _ in range(count)], seconds=1)  # noqa: B023
        rows.append(
            [f"{count} JPEGs of {size} against the network alone", whole - start, alone, (whole - start) / alone]
        )
    show("Commands", ["Job", "Seconds", "Against", "Ratio"], rows)
    for index in range(100_000):
        if index % 1000 == 0:
            (folder := scratch / "many" / str(index)).mkdir(parents=True)
        (folder / f"{index}.jpg").touch()
    (seconds,) = race(lambda: plan_batch([scratch / "many"], scratch / "none", Choices()), seconds=1)
    print(f"Listing, naming and checking 100,000 files: {seconds:.2f} s\n")


def released(scratch: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT))) as archive:
        archive.extractall(release := scratch / "release", filter="data")
    video = release / "lle/media/video.py"  # it passes an option that PyAV 19 no longer has
    video.write_text(video.read_text().replace(', metadata_errors="replace"', ""))
    return release


def show_speed_ups(title: str, times: dict[str, list[float]]) -> None:
    rows: list[list[object]] = [[job, then, now, f"{then / now:.1f}x"] for job, (then, now) in times.items()]
    show(f"{title}, against the last release", ["Job", "Then", "Now", "Ratio"], rows)


def enhancing(scratch: Path, method: str, code: Path = ROOT) -> Callable[[Path], object]:
    options = ("-o", scratch / "out", "--overwrite", "--device", "cpu", "-m", method)
    return lambda source: lle("enhance", source, *options, code=code)


def against_sci(data: Path, scratch: Path) -> None:
    """Whole commands on the CPU, with the start-up taken off."""
    rows: list[list[object]] = []
    rivals = [enhancing(scratch, method) for method in ("fast", "sci")]
    rivals.append(lambda folder: python(peers.__file__, folder, scratch / "eager"))
    for size, count in (("600x400", 300), ("1080p", 40), ("12 MP", 10)):
        few, many = (photos(scratch / f"{size}-{number}", size, number) for number in (2, count + 2))
        own, tuned, eager = each_further(rivals, few, many, count)
        rows.append([size, own, eager, f"{eager / own:.1f}x", tuned, f"{tuned / own:.1f}x"])
    show("Seconds for each further JPEG", ["Size", "fast", "SCI, eager", "Ratio", "SCI, tuned", "Ratio"], rows)


def single_files(data: Path, scratch: Path) -> None:
    """Whole commands, start-up included."""
    codes, large, turned = (released(scratch), ROOT), dark_picture(*SIZES["12 MP"]), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.fromarray(large).save(scratch / "turned.jpg", exif=turned)
    write_picture(scratch / "a.png", Picture(large))
    write_picture(scratch / "a.heic", Picture(large))
    write_picture(scratch / "a.tif", Picture(large * np.uint16(257), metadata=Metadata(icc=adobe_rgb_profile())))
    jobs = {
        "600x400 JPEG": (photos(scratch / "small", "600x400", 1) / "0.jpg", "compact"),
        "12 MP JPEG, turned": (scratch / "turned.jpg", "fast"),
        "12 MP PNG": (scratch / "a.png", "fast"),
        "12 MP 16-bit TIFF in Adobe RGB": (scratch / "a.tif", "fast"),
        "12 MP HEIC": (scratch / "a.heic", "fast"),
    }
    times = {
        f"{name}, {method}": race(*(partial(enhancing(scratch, method, code), source) for code in codes), seconds=8)
        for name, (source, method) in jobs.items()
    }
    show_speed_ups("Seconds for one file", times)


def against_release(data: Path, scratch: Path) -> None:
    """Whole commands, with the start-up taken off."""
    codes = released(scratch), ROOT
    jobs = []
    for size, count in (("600x400", 100), ("1080p", 16), ("12 MP", 5)):
        folder = photos(scratch / size, size, count + 1)
        jobs.append((f"A photo of {size}", "compact", folder / "0.jpg", folder, count))
    for method, count in (("compact", 30), ("fast", 150)):
        short, long = (dark_clip(scratch / f"{frames}.mp4", frames) for frames in (4, 4 + count))
        jobs.append(("A frame of 1080p video", method, short, long, count))
    times = {
        f"{name}, {method}": each_further([enhancing(scratch, method, code) for code in codes], few, many, count)
        for name, method, few, many, count in jobs
    }
    show_speed_ups("Seconds for each further one", times)


def research(data: Path, scratch: Path) -> None:
    """Whole commands, start-up included."""
    codes, dark, bright, runs = (released(scratch), ROOT), scratch / "dark", scratch / "bright", itertools.count()
    for index in range(16):
        pixels = np.roll(dark_picture(*SIZES["600x400"]), 37 * index, axis=(0, 1))
        write_picture(dark / f"{index}.png", Picture(pixels))
        write_picture(bright / f"{index}.png", Picture(pixels * 5))
    write_picture(large := scratch / "large.jpg", Picture(dark_picture(*SIZES["12 MP"]) * 5))
    training = ["train", "--dark", dark, "--bright", bright, "--device", "cpu", "--method", "zero-dce", "--crop", 64]
    jobs = {
        "metrics, one of 600x400": ["metrics", bright / "0.png", "--ref", dark / "0.png", "--label", dark / "0.png"],
        "metrics, 16 of them": ["metrics", bright, "--ref", dark, "--label", dark],
        "metrics, 12 MP": ["metrics", large, "--ref", large, "--label", large],
        "match, one of 600x400": ["match", dark / "0.png", bright / "0.png"],
        "match, 16 of them": ["match", dark, bright],
        "match, 12 MP": ["match", large, large],
        "compare, 16 with two methods": ["compare", dark, "--label", bright, "-m", "fast,he", "-o"],
        "train, 40 steps of Zero-DCE": [*training, "--batch-size", 8, "--steps", 40, "-o"],
    }

    def run(job: list[object], code: Path) -> None:
        lle(*job, *[scratch / f"out-{next(runs)}"] * (job[-1] == "-o"), code=code)

    times = {name: race(*(partial(run, job, code) for code in codes), seconds=6) for name, job in jobs.items()}
    show_speed_ups("Seconds for each command", times)


def cores(data: Path, scratch: Path) -> None:
    """A folder of 12-megapixel JPEGs, with the start-up taken off."""
    everything, rows = sorted(os.sched_getaffinity(0)), []
    for device, count in dict.fromkeys([("cpu", 2), ("cpu", len(everything)), (DEVICE.type, len(everything))]):
        os.sched_setaffinity(0, everything[:count])
        folders = (photos(scratch / f"{device}-{count}-{number}", "12 MP", number) for number in (count, 4 * count))
        seconds = [lle("enhance", folder, "-o", f"{folder}-out", "--device", device) for folder in folders]
        each = (seconds[1][0] - seconds[0][0]) / (3 * count)
        rows.append([device, count, each, f"{(rows[0][2] if rows else each) / each:.1f}x", seconds[1][1]])
    show("Seconds for each further photo of 12 MP", ["Device", "Cores", "Seconds", "Ratio", "Peak GiB"], rows)


def controls(data: Path, scratch: Path) -> None:
    every = dict.fromkeys(("exposure", "shadows", "highlights", "blacks", "saturation", "warmth"), 0.3)
    pixels, rows = dark_picture(*SIZES["1080p"]), []
    for method in ("compact", "fast"):
        enhancers = (Enhancer(method, **given) for given in ({}, {"exposure": 0.3}, every))
        rows.append([method, *race(*(partial(enhance, pixels) for enhance in enhancers))])
    show("Seconds at 1080p, array to array", ["Method", "No control", "Exposure", "All six"], rows)


def memory(data: Path, scratch: Path) -> None:
    photo = data / "large/scie_24mp.jpg"
    if not photo.exists():
        write_picture(photo := scratch / "large.jpg", Picture(dark_picture(*SIZES["24 MP"])))
    result = scratch / "compact.jpg"
    jobs = {
        f"enhance --method {name}": ["enhance", photo, "-o", scratch / f"{name}.jpg", "--method", name]
        for name, info in METHODS.items()
        if info.kind == "classical" or name in ("compact", "fast")
    }
    jobs |= {"metrics": ["metrics", result, "--ref", photo, "--label", photo], "match": ["match", result, result]}
    show("24 megapixels", ["Command", "Seconds", "Peak GiB"], [[name, *lle(*job)] for name, job in jobs.items()])


def niqe(data: Path, scratch: Path) -> None:
    import pyiqa

    model, file = np.load(str(files("lle.evaluation.metrics") / "niqe_model.npz")), str(scratch / "niqe.mat")
    savemat(file, {"mu_prisparam": model["mean"], "cov_prisparam": model["covariance"]})
    peer, rows, threads = pyiqa.create_metric("niqe", device="cpu", pretrained_model_path=file), [], cv2.getNumThreads()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for size in ("600x400", "12 MP"):
            pixels = dark_picture(*SIZES[size]) * 4
            image = torch.tensor(pixels).permute(2, 0, 1)[None].contiguous() / 255
            own, theirs = race(partial(score, pixels, metrics=["niqe"]), partial(peer, image))
            rows.append([f"{size}, one thread", own, theirs, f"{theirs / own:.1f}x"])
    cv2.setNumThreads(threads)
    if (folder := data / "dark").is_dir():
        script = (
            f"import pathlib, pyiqa; niqe = pyiqa.create_metric('niqe', device='cpu', pretrained_model_path={file!r});"
            f"print([niqe(str(path)) for path in pathlib.Path({str(folder)!r}).iterdir()])"
        )
        own, theirs = race(partial(lle, "metrics", folder, "--metric", "niqe"), partial(python, "-c", script))
        rows.append(["whole command on dark/", own, theirs, f"{theirs / own:.1f}x"])
    show("NIQE, seconds", ["Job", "lle", "pyiqa", "Ratio"], rows)


def video(data: Path, scratch: Path) -> None:
    clips = {count: dark_clip(scratch / f"{count}.mp4", count) for count in (60, 360)}
    peaks: list[list[object]] = [
        [method, count, lle("enhance", clip, "-o", scratch / method, "-m", method)[1]]
        for method in ("compact", "fast")
        for count, clip in clips.items()
    ]
    show("1080p video", ["Method", "Frames", "Peak GiB"], peaks)


def methods(data: Path, scratch: Path) -> None:
    """Takes minutes, so it runs only by name."""
    pictures, rows = [dark_picture(*SIZES[size]) for size in ("600x400", "12 MP")], []
    for name, info in METHODS.items():
        weights = None
        if info.kind == "hosted":
            continue
        if info.kind == "learned" and not info.weights:  # speed does not depend on the weights
            weights = scratch / name
            save_checkpoint(Guard().file(weights, True), Checkpoint(name, network_class(info)().state_dict()))
        enhance = Enhancer(name, weights)
        rows.append([name, *(race(partial(enhance, pixels), seconds=0.5)[0] for pixels in pictures)])
    show("Seconds for each method", ["Method", "600x400", "12 MP"], rows)


def comparison(data: Path, scratch: Path) -> None:
    rows: list[list[object]] = []
    for count in (4, 40):
        for index in range(count):
            write_picture(scratch / f"{count}/{index}.png", Picture(dark_picture(*SIZES["600x400"])))
        folder = scratch / str(count)
        rows.append([count, *lle("compare", folder, "--label", folder, "-m", "fast,he", "-o", f"{folder}-report")])
    show("lle compare with two methods", ["Pictures", "Seconds", "Peak GiB"], rows)


if __name__ == "__main__":
    usual = [against_peers, against_sci, single_files, against_release, cores, controls, scaling, commands, memory]
    usual += [research, niqe, video, comparison]
    sections = {section.__name__: section for section in (*usual, methods)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="with dark/ and large/; optional")
    arguments = parser.parse_args()
    for section in [sections[name] for name in arguments.sections] or usual:
        with tempfile.TemporaryDirectory() as scratch:
            section(arguments.data, Path(scratch))
