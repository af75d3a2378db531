"""What a figure of a table's file is."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from zslab.runtime.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from zslab.report.material import Material


class Drawing(Settings):
    runs: dict[str, tuple[str, ...]]  # the overrides of each run that it is drawn from

    @abstractmethod
    def draw(self, figure: "Figure", runs: Mapping[str, "Material"]) -> None: ...
