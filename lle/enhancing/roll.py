"""One run over a plan, with its account and its preview."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from lle.base.errors import LleError
from lle.base.outputs import Output
from lle.base.parallel import ranks
from lle.enhancing.account import account_output, write_account
from lle.enhancing.batch import run_batch
from lle.enhancing.earlier import check_earlier
from lle.enhancing.pictures import PictureEnhancer
from lle.enhancing.plan import Plan
from lle.enhancing.preview import Preview
from lle.enhancing.tasks import Choices, Done, Frames
from lle.methods.choice import Choice
from lle.runtime.controls import Controls


class Roll:
    """Whatever can stop the run does so before `events`, when nothing has been written."""

    def __init__(self, plan: Plan, choices: Choices, csv: Path | None, preview: Path | None) -> None:
        if (csv or preview) and ranks()[1] > 1:
            raise LleError("the ranks of torchrun cannot share one --csv or --preview")
        self._plan, self._choices = plan, choices
        self.account = account_output(plan.guard, csv) if csv else None
        self._preview = Preview(plan.guard, preview) if preview else None
        if self._preview and isinstance(self.account, Output) and self.account.place == self._preview.page.place:
            raise LleError(f"{csv} cannot hold both the table and the preview")
        self.corrected: list[Path] = []

    def prepare(
        self, choice: Choice, name: str | None, controls: Controls, device: str, again: bool
    ) -> PictureEnhancer:
        enhancer = PictureEnhancer(choice, controls, device, again, name)
        enhancer.check_steadiness(self._choices.lock_exposure, self._choices.sequence)
        if not self._plan.skips_existing:
            self.corrected = check_earlier(enhancer, self._plan.tasks, self._choices)
        return enhancer

    def events(self, enhancer: PictureEnhancer) -> Generator[Done | Frames, None, None]:
        account, preview = (None, None) if self._choices.dry_run else (self.account, self._preview)
        if preview:
            preview.begin()
        finished = []
        with closing(run_batch(enhancer, self._plan.tasks, self._choices, preview.add if preview else None)) as events:
            for event in events:
                finished += [event] if isinstance(event, Done) else []
                yield event
        if account:
            write_account(account, finished)
        if preview:
            preview.write(finished)
