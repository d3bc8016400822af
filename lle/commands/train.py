"""`lle train`."""

import shlex
import threading
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lle.commands.display import Device, progress_bar, show, show_note
from lle.commands.signals import on_stop_signals

if TYPE_CHECKING:
    from lle.training.loop import Progress

SECONDS_BETWEEN_LINES = 30


def _recipe(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Overrides of the recipe", **more)


def _generator(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Our generator and its ablation", show_default=False)


def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")],
    dark: Annotated[list[Path] | None, typer.Option(help="A folder of dark pictures. Repeat to mix several.")] = None,
    bright: Annotated[
        list[Path] | None,
        typer.Option(
            help="A folder of well-lit pictures. In supervised mode the first labels the first --dark folder, and so "
            "on; any further ones are darkened on the fly."
        ),
    ] = None,
    tone_only: Annotated[
        list[Path] | None, typer.Option(help="One of those folders that teaches only tone, as small pictures should.")
    ] = None,
    pairs: Annotated[
        list[Path] | None, typer.Option(help="A CSV file of a --dark folder's pairs. Repeat in the folders' order.")
    ] = None,
    mode: Annotated[str | None, typer.Option(help="supervised (the default) or unsupervised.")] = None,
    method: Annotated[str | None, typer.Option(help="A learned method of `lle methods`; ours by default.")] = None,
    recipe: Annotated[str | None, typer.Option(help="default; long, for a GPU; or paper, the published one.")] = None,
    init: Annotated[Path | None, typer.Option(help="Fine-tune a weights file, or a method's bundled one.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in the output folder.")] = False,
    device: Device = "auto",
    steps: Annotated[
        int | None, _recipe("Steps in all, shared among the stages. With --resume, more extend the run.", min=1)
    ] = None,
    epochs: Annotated[int | None, _recipe("In place of --steps: passes over the data, in each stage.", min=1)] = None,
    stage: Annotated[list[str] | None, _recipe("Run only this stage. Repeat for several.")] = None,
    batch_size: Annotated[int | None, _recipe("Pictures a step, on each process.", min=1)] = None,
    crop: Annotated[int | None, _recipe("Side of the training crops.", max=2048)] = None,
    rate_scale: Annotated[float | None, _recipe("Multiplies every learning rate.", min=1e-6)] = None,
    average: Annotated[
        float | None,
        _recipe("Decay of the moving average of the weights, which the run delivers; 0 for the last ones."),
    ] = None,
    seed: Annotated[int | None, _recipe("0 by default.", min=0, max=2**32)] = None,
    features: Annotated[str | None, _recipe("For the perceptual loss: vgg16, vgg19 or a file.")] = None,
    bfloat16: Annotated[
        bool | None, _recipe("Mixed precision: the default on CUDA, and faster on recent CPUs.", "--bfloat16/--float32")
    ] = None,
    shape: Annotated[str | None, _generator("slim, compact or paper.")] = None,
    variant: Annotated[str | None, _generator("backbone, mbcmhsa, attention-map or both.")] = None,
    kernel: Annotated[int | None, _generator("Kernel size, in the generator and the discriminator.")] = None,
    discriminator: Annotated[str | None, _generator("transformer, cnn or none.")] = None,
    curve: Annotated[str | None, _generator("The tone curve before the U-Net: none, plain or metered.")] = None,
    bottleneck_attention: Annotated[bool | None, _generator("An MBCMHSA in the U-Net.")] = None,
) -> None:
    """Train on plain folders, with or without pairs."""
    from lle.base.parallel import ranks
    from lle.training import loop
    from lle.training.options import TrainingOptions
    from lle.training.run import WEIGHTS

    options = TrainingOptions(
        dark=tuple(dark or ()),
        bright=tuple(bright or ()),
        tone_only=tuple(tone_only or ()),
        method=method,
        mode=mode,
        recipe=recipe,
        init=init,
        stages=tuple(stage or ()),
        steps=steps,
        epochs=epochs,
        pairs=tuple(pairs or ()),
        batch_size=batch_size,
        crop=crop,
        rate_scale=rate_scale,
        average=average,
        seed=seed,
        features=features,
        bfloat16=bfloat16,
        shape=shape,
        variant=variant,
        kernel=kernel,
        curve=curve,
        bottleneck_attention=bottleneck_attention,
        discriminator=discriminator,
    )
    stop, leads = threading.Event(), ranks()[0] == 0
    run = loop.train(options, output, resume, device, stop)
    last = first = next(run)
    with on_stop_signals(lambda *_: stop.set()), progress_bar(disable=not leads) as bar:
        if leads:
            for sentence in first.pairing:
                show(sentence, style="dim")
            for note in first.notes:
                show_note(note)
            counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in first.data.items() if count)
            where = f"{ranks()[1]} processes of torchrun" if ranks()[1] > 1 else first.device
            mode = "" if first.mode == "supervised" else " without pairs"
            show(f"Training{mode} on {where} from step {first.step} to {first.steps}: {counts}")
        task, started = bar.add_task("", total=first.steps, completed=first.step), time.monotonic()
        last_line = started
        for last in run:
            bar.update(task, completed=last.step, description=_losses(last))
            now = time.monotonic()
            due = bar.disable and now - last_line > SECONDS_BETWEEN_LINES
            if leads and (due or "validation_psnr" in last.row):
                left = (now - started) / (last.step - first.step) * (last.steps - last.step)
                show(f"Step {last.step}, {_losses(last)}{_scores(last)}, {timedelta(seconds=round(left))} left")
                last_line = now
    if last.step < last.steps:
        if leads:
            show_note(f"saved at step {last.step}; continue with: lle train --resume -o {shlex.quote(str(output))}")
        raise typer.Exit(130)
    if leads:
        show(f"Wrote {output / WEIGHTS}; to use it, give lle enhance --weights {shlex.quote(str(output / WEIGHTS))}")


def _losses(progress: "Progress") -> str:
    row = progress.row
    sides = [f"{side} {row[side]:.4f}" for side in ("generator", "discriminator") if side in row]
    return f"{row['stage']}: {', '.join(sides)}"


def _scores(progress: "Progress") -> str:
    row = progress.row
    if "validation_psnr" not in row:
        return ""
    return f", held out {row['validation_psnr']:.2f} dB and SSIM {row['validation_ssim']:.3f}"
