"""What a figure of a table's file is."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from zslab.runtime.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from zslab.report.planned_run import PlannedRun


class Drawing(Settings):
    """A figure in a page of `zslab reproduce`, named by `_target_` in a file of conf/table.

    A subclass implements `draw`, which is given an empty figure and the finished runs by name.

    Parameters
    ----------
    runs : dict of str to tuple of str
        The name and the command-line overrides of each run that the figure is drawn from.
    """

    runs: dict[str, tuple[str, ...]]  # the overrides of each run that it is drawn from

    @abstractmethod
    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None: ...
