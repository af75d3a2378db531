"""`zslab identify`: from queries to every file that was asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from zslab.data.formats.archives import STANDARD_INPUT
from zslab.identify.answering import Answerer, NovelShare
from zslab.identify.answers import Answer
from zslab.identify.exports import FORMATS
from zslab.identify.grouping import Grouping
from zslab.identify.queries import CountSource, Queries, query_files
from zslab.identify.survey import Survey, Surveying, own_counts
from zslab.identify.targets import Targets, is_workbook, open_recorded
from zslab.runtime.errors import UserError
from zslab.runtime.files import dump_table, open_output
from zslab.runtime.workbook import Sheet, dump_workbook


@dataclass(frozen=True)
class Summary:
    """What the terminal is told."""

    verdicts: dict[str, int]
    remarks: list[str]


def write(
    model: Answerer,
    queries: Queries,
    counts: CountSource | None,
    targets: Targets,
    novel_share: NovelShare,
    min_confidence: float,
) -> Summary:
    """Check every setting and target, then answer. Answers stream, if they go only to text."""
    needs_survey = bool(targets.taxa or targets.report or is_workbook(targets.answers))
    _check(model, queries, counts, targets, needs_survey)
    if counts is None and needs_survey:
        counts = own_counts(model, queries)
    if targets.taxa and counts is None:
        raise UserError(
            "Taxa per sample need a table of counts: add --counts TABLE. Only one file of "
            "queries that is DADA2's sequence table serves as its own."
        )
    grouping = Grouping(model.gap) if targets.groups else None
    surveying = Surveying(model, queries, counts, novel_share, min_confidence, grouping)
    survey = surveying.survey() if needs_survey else None

    if survey and is_workbook(targets.answers):
        _write_workbook(targets.answers, _sheets(survey))
    else:
        _write_text(targets, survey.rows if survey else surveying, surveying)
    if grouping and targets.groups:
        grouping.write(targets.groups)
    if survey and targets.taxa:
        _write_taxa(targets.taxa, survey)
    if survey and targets.report:
        from zslab.identify.page import page  # It needs SciPy's sparse arrays.

        with open_recorded(targets.report) as file:
            file.write(page(survey, model.report, surveying.answering))
    return Summary(dict(surveying.answering.verdicts), surveying.remarks())


def _check(
    model: Answerer,
    queries: Queries,
    counts: CountSource | None,
    targets: Targets,
    needs_survey: bool,
) -> None:
    if targets.groups and not model.has_reads:
        raise UserError("Only barcodes can be grouped into putative species.")
    if counts is not None and not needs_survey:
        raise UserError(
            "Nothing would be made of the counts. Add --taxa TAXA.tsv or --report PAGE.html, "
            "or write the answers to an .xlsx."
        )
    inputs = query_files(queries) + ([Path(counts)] if isinstance(counts, str | PathLike) else [])
    if inputs.count(STANDARD_INPUT) > 1:
        raise UserError("Standard input can be read only once. Give the other input as a file.")
    if absent := [path for path in inputs if path != STANDARD_INPUT and not path.exists()]:
        raise UserError(f"{absent[0]}: there is no such file.")
    targets.check(inputs)


def _write_text(targets: Targets, answers: Iterable[Answer], surveying: Surveying) -> None:
    if targets.format is None:
        with open_output(targets.answers) as file:
            dump_table(file, targets.answers, Answer._fields, answers)
        return
    with open_recorded(targets.answers) as file:
        FORMATS[targets.format](file, answers)
        if targets.format == "qiime2" and (repeats := surveying.repeats.describe()):
            raise UserError(f"{repeats} QIIME 2 refuses that. Give each query an id of its own.")


def _write_taxa(path: Path, survey: Survey) -> None:
    if is_workbook(path):
        _write_workbook(path, _sheets_of_counts(survey))
        return
    with open_recorded(path) as file:
        dump_table(file, path, survey.table.header, survey.table.rows())


def _write_workbook(path: Path, sheets: Iterable[Sheet]) -> None:
    with open_recorded(path, "wb") as file:
        dump_workbook(file, path, list(sheets))


def _sheets(survey: Survey) -> Iterator[Sheet]:
    yield Sheet("answers", Answer._fields, survey.rows)
    yield from _sheets_of_counts(survey)


def _sheets_of_counts(survey: Survey) -> Iterator[Sheet]:
    if survey.abundances:
        yield Sheet("taxa", survey.table.header, survey.table.rows())
        if unjoined := list(survey.abundances.unjoined()):
            yield Sheet("unjoined", Survey.UNJOINED, unjoined)
