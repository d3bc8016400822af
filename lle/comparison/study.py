"""A comparison on one set of pictures or on several, each of which then has a report of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lle.comparison.page import overview_of
from lle.comparison.report import notes_on, write_report, write_tables
from lle.comparison.requests import Request, safe_name
from lle.comparison.runner import Comparison
from lle.comparison.settings import DataSet, Settings
from lle.comparison.sheets import check_choices
from lle.comparison.store import PAGE, ReportFolder
from lle.comparison.summary import Table, side_by_side, summarise


class Study:
    def __init__(self, sets: Sequence[DataSet], output: Path, requests: Sequence[Request], settings: Settings) -> None:
        if len(sets) == 1:
            self.comparisons = [Comparison(sets[0], output, requests, settings)]
            self._folder = self.comparisons[0].folder
        else:
            self.comparisons = [
                Comparison(data, output / _folder_of(data), _within(data, requests), settings, output) for data in sets
            ]
            self._folder = ReportFolder.claim(output, [path for each in self.comparisons for path in each.inputs])
        check_choices(self.comparisons)

    @property
    def size(self) -> int:
        return sum(len(each.requests) * len(each.subjects) for each in self.comparisons)

    def run(self) -> Iterator[tuple[Request, int]]:
        self._folder.begin()
        for comparison in self.comparisons:
            comparison.folder.begin()
            yield from comparison.run()

    def tables(self) -> list[Table]:
        tables_of = {each.data.name: summarise(each) for each in self.comparisons}
        return side_by_side(tables_of) if len(tables_of) > 1 else next(iter(tables_of.values()))

    def write(self) -> None:
        for comparison in self.comparisons:
            write_report(comparison, summarise(comparison))
        if len(self.comparisons) > 1:
            notes = {
                each.data.name: [f"{each.data.name}: {text}" for texts in notes_on(each).values() for text in texts]
                for each in self.comparisons
            }
            write_tables(self._folder, tables := self.tables(), self.comparisons, notes)
            links = {each.data.name: f"{_folder_of(each.data)}/{PAGE}" for each in self.comparisons}
            self._folder.folder.file(PAGE).write(overview_of(links, tables, notes))


def _folder_of(data: DataSet) -> str:
    return f"sets/{safe_name(data.name.lower())}"


def _within(data: DataSet, requests: Sequence[Request]) -> list[Request]:
    """Results that were made elsewhere lie in a folder for each set."""
    return [replace(each, results=each.results / data.name) if each.results else each for each in requests]
