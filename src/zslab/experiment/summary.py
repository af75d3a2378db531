"""A command's results, for the terminal and the sweep's folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from zslab.experiment.results import Result
from zslab.experiment.tracking.naming import data_name, setting_name, title
from zslab.experiment.winners import Leaderboard, mean_metrics, sd_metrics
from zslab.runtime.files import as_number
from zslab.runtime.folder import Folder
from zslab.runtime.locations import RANKING, WINNERS

LABELS = {
    "seen": "seen",
    "unseen": "unseen",
    "harmonic": "H",
    "seen_no_copy": "seen, no copy",
    "auroc": "AUROC",
    "oscr": "OSCR",
    "closed_set": "closed set",
    "queries_left_out": "queries filtered",
    "unrelated_left_out": "unrelated filtered",
}
_BEST_FEW = 5


@dataclass(frozen=True)
class Outcome:
    """A leaderboard, with its winner's test results: one for each seed that did not fail."""

    leaderboard: Leaderboard
    tested: list[Result]

    @property
    def metrics(self) -> dict[str, float]:
        return self.leaderboard.winner.metrics | mean_metrics(self.tested)

    @property
    def identity(self) -> dict[str, str]:
        """The swept keys that tell this leaderboard from the others."""
        tried = self.leaderboard.tried()
        return {
            key: text for key, text in self.leaderboard.winner.varied.items() if key not in tried
        }

    @property
    def heading(self) -> str:
        rest = {k: text for k, text in self.identity.items() if k not in ("model", "experiment")}
        return f"{title([self.leaderboard.winner.job])} {setting_name(rest)}".strip()


def describe_test(results: Sequence[Result], separator: str = "   ") -> str:
    shown = (f"{name} {cell}" for name, cell in cells(results, "test").items())
    runs = f" (mean ± sd of {len(results)} runs)" if len(results) > 1 else ""
    return f"test: {separator.join(shown)}{runs}"


def describe_sweep(outcomes: Sequence[Outcome]) -> str:
    blocks = []
    over_splits: dict[str, list[list[Result]]] = {}
    for outcome in outcomes:
        board, rows = outcome.leaderboard, best_settings(outcome.leaderboard)
        count = f"the best {len(rows)} of {len(board.ranked)}"
        blocks.append(f"{outcome.heading}: {count} on validation")
        blocks.append(tabulate(rows, "keys", "simple", disable_numparse=True))
        if outcome.tested:
            blocks.append(f"The winner, refitted; {describe_test(outcome.tested)}")
            others = {key: text for key, text in outcome.identity.items() if key != "protocol.seed"}
            name = f"{title([board.winner.job])} {setting_name(others)}".strip()
            over_splits.setdefault(name, []).append(outcome.tested)
        if edges := describe_edges(board):
            blocks.append(edges)
    for name, splits in over_splits.items():
        if len(splits) > 1:
            tested = [result for split in splits for result in split]
            blocks.append(f"{name}, over {len(splits)} splits; {describe_test(tested)}")
    return "\n\n".join(blocks)


def best_settings(board: Leaderboard) -> list[dict[str, str]]:
    """A table's rows: the first few settings, and their scores on validation."""
    tried = board.tried()
    return [
        {key.removeprefix("model."): setting.varied[key] for key in tried}
        | cells(setting.results, "val")
        for setting in board.ranked[:_BEST_FEW]
    ]


def describe_edges(board: Leaderboard) -> str:
    if not (edges := board.edges()):
        return ""
    space, verb = ("search", "allowed") if board.winner.job.intervals else ("grid", "tried")
    return f"The winner is on the edge of the {space}: {', '.join(edges)} {verb}."


def write_tables(folder: Folder, outcomes: Sequence[Outcome]) -> list[Path]:
    winners, ranking = [], []
    for outcome in outcomes:
        for rank, setting in enumerate(outcome.leaderboard.ranked, 1):
            job = setting.job
            row = {
                "data": data_name(job),
                "method": job.method,
                "transductive": str(job.config.transductive).lower(),
                "protocol.seed": job.config.protocol.seed,
                "job": job.number,
                **{key: as_number(text) for key, text in setting.varied.items()},
                **mean_and_sd(setting.results),
            }
            ranking.append({"rank": rank, **row})
            if rank == 1:
                edges = {"edge": "; ".join(outcome.leaderboard.edges())}
                winners.append(row | mean_and_sd(outcome.tested) | edges)
    for name, rows in ((WINNERS, winners), (RANKING, ranking)):
        header = list(dict.fromkeys(key for row in rows for key in row))
        folder.write_table(name, header, ([row.get(key) for key in header] for row in rows))
    return [folder.path / WINNERS, folder.path / RANKING]


def mean_and_sd(results: Sequence[Result]) -> dict[str, float]:
    return mean_metrics(results) | {f"{key}_sd": sd for key, sd in sd_metrics(results).items()}


def cells(results: Sequence[Result], stage: str) -> dict[str, str]:
    """Each shown measure's label, with its mean ± sd."""
    means, sds = mean_metrics(results), sd_metrics(results)
    return {
        label: f"{means[key]:.2f}" + (f" ± {sds[key]:.2f}" if key in sds else "")
        for name, label in LABELS.items()
        if (key := f"{stage}/{name}") in means
    }
