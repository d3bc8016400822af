"""`lle enhance`."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from lle.base.errors import some_of
from lle.base.parallel import ranks
from lle.commands.display import Device, counted, printable, progress_bar, show, show_error, show_note


def enhance(
    sources: Annotated[list[Path], typer.Argument(help="Pictures, videos, or folders of them.", show_default=False)],
    output: Annotated[str, typer.Option("--output", "-o", help="A folder; or a file name, for one file.")],
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="compact (the default), fast, or another of `lle methods`.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="Weights from `lle train`, or an author's own file.")] = None,
    strength: Annotated[float, typer.Option(help="From 0, which changes nothing, to 2.")] = 1.0,
    file_format: Annotated[
        str | None, typer.Option("--format", help="jpeg, png, tiff, webp, avif, heic or bmp; the input's by default.")
    ] = None,
    strip_metadata: Annotated[
        bool, typer.Option("--strip-metadata", help="Leave out EXIF, GPS, XMP and the colour profile.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist; never inputs.")] = False,
    skip_existing: Annotated[bool, typer.Option("--skip-existing", help="Do only what is missing.")] = False,
    device: Device = "auto",
) -> None:
    """Brighten dark photos and videos."""
    from lle.enhancing.batch import Finished, run_batch
    from lle.enhancing.enhancer import Enhancer
    from lle.enhancing.plan import plan_batch

    plan = plan_batch(sources, output, file_format, overwrite, skip_existing, weights)
    enhancer = Enhancer(method, weights, strength, device)
    rank, processes = ranks()
    if processes > 1:
        share = f"{len(plan.tasks) + plan.skipped:,} of {counted(plan.files, 'file')}"
        show_note(f"under torchrun, this is rank {rank} of {processes}, which takes {share}")
    if plan.strays:
        show_note(f"passed over {counted(plan.strays.total(), 'other file')}: {some_of(plan.strays)}")
    if plan.renamed:
        show_note(f"to keep names apart, writing {some_of(plan.renamed)}")
    done: Counter[str] = Counter()
    failed = 0
    with progress_bar() as bar, closing(run_batch(enhancer, plan.tasks, strip_metadata)) as events:
        files = bar.add_task("Enhancing", total=len(plan.tasks))
        frames = bar.add_task("", visible=False)
        for event in events:
            if not isinstance(event, Finished):
                name = printable(event.task.source.name)
                bar.update(frames, description=name, completed=event.done, total=event.total, visible=True)
                continue
            bar.update(frames, visible=False)
            bar.advance(files)
            if event.error:
                show_error(event.error)
                failed += 1
            else:
                if event.notes:
                    show_note(f"{event.task.source}: {'; '.join(event.notes)}")
                done["video" if event.task.is_video else "picture"] += 1
    made = " and ".join(counted(count, kind) for kind, count in sorted(done.items())) or "0 pictures"
    rest = (f"; skipped {plan.skipped:,}" if plan.skipped else "") + (f"; {failed:,} failed" if failed else "")
    where = f"{plan.output}{'' if plan.is_one_file else os.sep}"
    show(f"Wrote {made} to {where} with {enhancer.name} on {enhancer.device}{rest}")
    if failed:
        raise typer.Exit(1)
