"""`lle enhance`."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lle.base.errors import some_of
from lle.base.parallel import ranks
from lle.commands.controls import Blacks, Denoise, Exposure, Highlights, Saturation, Shadows, Strength, Warmth
from lle.commands.display import Device, counted, printable, progress_bar, show, show_error, show_note, takes_stdout

if TYPE_CHECKING:
    from lle.enhancing.plan import Plan
    from lle.enhancing.tasks import Done, Frames

EXAMPLES = """Examples:

lle enhance dark/ -o out/

lle enhance roll/ -o out/ --only-changed --preview page.html

lle enhance roll/a.jpg -o out/ --exposure 0.5 --warmth -0.2 --overwrite"""

files, roll, video, how = (
    partial(typer.Option, rich_help_panel=panel, show_default=False)
    for panel in ("Files", "A camera roll", "Video and sequences", "Method")
)


def enhance(
    sources: Annotated[list[Path], typer.Argument(help="Pictures, videos, or folders of them.", show_default=False)],
    output: Annotated[str, typer.Option("--output", "-o", help="A folder; or a file name, for one file.")],
    strength: Strength = 1.0,
    exposure: Exposure = 0.0,
    shadows: Shadows = 0.0,
    highlights: Highlights = 0.0,
    blacks: Blacks = 0.0,
    saturation: Saturation = 0.0,
    warmth: Warmth = 0.0,
    denoise: Denoise = None,
    dry_run: Annotated[bool, roll("--dry-run", help="Write nothing, and list what would happen.")] = False,
    preview: Annotated[Path | None, roll(help="Write a contact sheet with before and after.")] = None,
    csv: Annotated[Path | None, roll(help="Write a row for each file.")] = None,
    only_changed: Annotated[bool, roll("--only-changed", help="Leave out what needs nothing.")] = False,
    again: Annotated[bool, roll("--again", help="Also lift what lle has enhanced before.")] = False,
    file_format: Annotated[
        str | None, files("--format", help="jpeg, png, tiff, webp, avif, heic or bmp; the input's by default.")
    ] = None,
    quality: Annotated[int | None, files(help="1 to 100, for lossy pictures and video.")] = None,
    strip_metadata: Annotated[
        bool, files("--strip-metadata", help="Leave out EXIF, GPS, XMP, sidecars and the colour profile.")
    ] = False,
    overwrite: Annotated[bool, files("--overwrite", help="Replace outputs that exist; never inputs.")] = False,
    skip_existing: Annotated[bool, files("--skip-existing", help="Leave any output that exists as it is.")] = False,
    start: Annotated[str, video(metavar="TIME", help="Begin a clip here: seconds, or as 1:30.")] = "0",
    duration: Annotated[str | None, video(metavar="TIME", help="Take only so much of a clip.")] = None,
    codec: Annotated[str | None, video(help="h264, hevc, av1, prores or ffv1.")] = None,
    lock_exposure: Annotated[bool, video("--lock-exposure", help="Hold one setting for each shot.")] = False,
    sequence: Annotated[bool, video("--sequence", help="Treat each folder of stills as one shot.")] = False,
    method: Annotated[
        str | None,
        how(
            "--method",
            "-m",
            help="compact (the default), fast, another of `lle methods`, or your own as FILE.py:FACTORY.",
        ),
    ] = None,
    weights: Annotated[
        str | None, how(metavar="FILE", help="From `lle train`, an author's own file, or an ONNX model.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Brighten dark photos and videos."""
    from lle.enhancing.plan import plan_batch
    from lle.enhancing.roll import Roll
    from lle.enhancing.tasks import Choices, counts_of
    from lle.media.video.choices import ClipChoices, seconds_in
    from lle.methods.choice import choose_named
    from lle.runtime.controls import Controls

    controls = Controls(strength, exposure, shadows, highlights, blacks, saturation, warmth, denoise)
    clip = ClipChoices(codec, seconds_in(start), None if duration is None else seconds_in(duration))
    choices = Choices(strip_metadata, quality, clip, lock_exposure, sequence, only_changed, dry_run)
    name, choice = choose_named(method, weights)
    plan = plan_batch(sources, output, choices, file_format, overwrite, skip_existing, choice.file)
    run = Roll(plan, choices, csv, preview)
    enhancer = run.prepare(choice, name, controls, device, again)
    _show_plan(plan, run.corrected)
    to_stderr = takes_stdout(run.account)
    with closing(run.events(enhancer)) as events:
        finished = _follow(events, len(plan.tasks), dry_run, to_stderr)

    if spared := [done.task.source for done in finished if done.was_spared]:
        show_note(f"lle has enhanced {some_of(spared, 3)} before; --again lifts such files a second time")
    if dry_run and (csv or preview):
        show_note(f"a dry run does not write {some_of(filter(None, (csv, preview)))}")
    written = Counter("video" if done.task.is_video else "picture" for done in finished if done.is_written)
    made = " and ".join(counted(count, kind) for kind, count in sorted(written.items())) or "nothing"
    where = f"{plan.output}{'' if plan.is_one_file else os.sep} with {enhancer.name} on {enhancer.device}"
    show(f"{'Would write' if dry_run else 'Wrote'} {made} to {where}: {counts_of(finished)}", stderr=to_stderr)
    if any(done.outcome == "failed" for done in finished):
        raise typer.Exit(1)


def _show_plan(plan: "Plan", corrected: list[Path]) -> None:
    rank, processes = ranks()
    if processes > 1:
        share = f"{len(plan.tasks):,} of {counted(plan.files, 'file')}"
        show_note(f"under torchrun, this is rank {rank} of {processes}, which takes {share}")
    if plan.strays:
        show_note(f"passed over {counted(plan.strays.total(), 'other file')}: {some_of(plan.strays)}")
    if plan.renamed:
        show_note(f"to keep names apart, writing {some_of(plan.renamed)}")
    if corrected:
        show_note(f"keeping {some_of(corrected, 3)}, made with other settings; --overwrite replaces such results")


def _follow(events: "Iterator[Done | Frames]", total: int, dry_run: bool, to_stderr: bool) -> "list[Done]":
    from lle.enhancing.tasks import Frames

    finished = []
    with progress_bar(disable=dry_run) as bar:
        all_files, frames = bar.add_task("Enhancing", total=total), bar.add_task("", visible=False)
        for event in events:
            if isinstance(event, Frames):
                name = f"{printable(event.task.source.name)}, frames"
                bar.update(frames, description=name, completed=event.done, total=event.total, visible=True)
                continue
            if event.task.is_video:
                bar.reset(frames, visible=False)
            bar.advance(all_files)
            finished.append(event)
            if event.outcome == "failed":
                show_error("; ".join(event.notes))
                continue
            if dry_run:
                show(_intention(event), stderr=to_stderr)
            if event.notes:
                show_note(f"{event.task.source}: {'; '.join(event.notes)}")
    return finished


def _intention(done: "Done") -> str:
    task = done.task
    if not done.is_written:
        return f"{'skip' if done.outcome == 'skipped' else 'leave out':9} {task.source}"
    verb = "brighten" if done.outcome == "brightened" else "unchanged"
    replaces = ", replacing it" if task.output and task.output.place.exists() else ""
    return f"{verb:9} {task.source} -> {task.target}{replaces}"
