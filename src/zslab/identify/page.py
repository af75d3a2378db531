"""A survey as one web page, which loads nothing else."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from zslab import __version__
from zslab.identify.answering import Answering
from zslab.identify.answers import VERDICTS, Answer
from zslab.identify.composition import composition
from zslab.identify.report import Report
from zslab.identify.survey import Survey
from zslab.identify.taxa import TaxaTable, as_count
from zslab.runtime.errors import shortened

_MOST_FLAGGED = 200
_MEANINGS = {
    "known_species": "this species",
    "unresolved": "the ranks shown, and nothing below them",
    "new_species": "probably a species that the library lacks",
    "new_genus": "probably a genus that the library lacks",
    "outside_library": "the library's gene, far from all its taxa",
    "no_match": "like no record of the library, or too short",
}


def page(survey: Survey, report: Report, answering: Answering) -> str:
    """The HTML. Without counts, all queries are one sample, and each counts once."""
    answers, abundances = survey.rows, survey.abundances
    reads = abundances.matched.matrix.sum(axis=1).tolist() if abundances else None
    data = composition(survey.table if abundances else TaxaTable.of_queries(answers))
    data["unit"] = "reads" if abundances else "queries"
    settings = (
        f"Queries: {len(answers):,}. A rank is named from a confidence of "
        f"{answering.min_confidence:g}, which assumes that {answering.novel_share:.0%} of the "
        "queries are not in the library."
    )
    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.substitute(
        version=__version__,
        remarks="".join(f"<p>{escape(line)}</p>" for line in (settings, *survey.remarks)),
        verdicts=_verdicts(answers, reads),
        scatter=_scatter(answers),
        flagged=_flagged(answers, reads),
        accuracy=_accuracy(report),
        library=escape(str(report)),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
    )


def _verdicts(answers: Sequence[Answer], reads: Sequence[float] | None) -> str:
    queries = Counter(answer.verdict for answer in answers)
    reads_of = dict.fromkeys(VERDICTS, 0.0)
    for answer, count in zip(answers, reads or (), strict=False):
        reads_of[answer.verdict] += count
    rows = (
        (
            f"{_key(verdict)}<small>{_MEANINGS[verdict]}</small>",
            _with_share(queries[verdict], len(answers)),
            *([_with_share(reads_of[verdict], sum(reads_of.values()))] if reads else []),
        )
        for verdict in VERDICTS
    )
    return _table(["verdict", "queries", *["reads"] * bool(reads)], rows, "numbers")


def _scatter(answers: Sequence[Answer]) -> str:
    """Lengths are percentages, so the plot fits any screen and its text keeps its size."""
    points = Counter(
        (round(4 * answer.identity) / 4, round(answer.confidence, 2), answer.verdict)
        for answer in answers
        if answer.identity is not None
    )
    if not points:
        return "<p>No query was aligned to a record, so none has an identity.</p>"
    least = min(95, 5 * math.floor(min(identity for identity, _, _ in points) / 5))

    def x(identity: float) -> str:
        return f"{100 * (identity - least) / (100 - least):.2f}%"

    def y(confidence: float) -> str:
        return f"{100 * (1 - confidence):.0f}%"

    marks = [
        f'<line x1="{x(tick)}" x2="{x(tick)}" y2="100%"/>'
        f'<text x="{x(tick)}" y="100%" dy="22" text-anchor="middle">{tick}</text>'
        for tick in range(100, least - 1, -1 if least == 95 else -5 if least >= 60 else -10)
    ]
    marks += (
        f'<line y1="{y(tick)}" y2="{y(tick)}" x2="100%"/>'
        f'<text x="-10" y="{y(tick)}" dy="4" text-anchor="end">{tick:g}</text>'
        for tick in (0, 0.25, 0.5, 0.75, 1)
    )
    marks += (
        f'<circle class="{verdict}" cx="{x(identity)}" cy="{y(confidence)}" '
        f'r="{3 + 1.5 * math.log10(count):.1f}"/>'
        for (identity, confidence, verdict), count in points.most_common()
    )
    shown = {verdict for _, _, verdict in points}
    keys = "".join(f"<li>{_key(verdict)}</li>" for verdict in VERDICTS if verdict in shown)
    return (
        f'<ul class="legend">{keys}</ul><figure><small>confidence in the answer</small>'
        f'<svg role="img" aria-label="Confidence against identity">{"".join(marks)}</svg>'
        "<figcaption>identity to the nearest record, %. Larger dots are more queries."
        "</figcaption></figure>"
    )


def _flagged(answers: Sequence[Answer], reads: Sequence[float] | None) -> str:
    flagged = [row for row, answer in enumerate(answers) if answer.note]
    if not flagged:
        return "<p>No answer has a note.</p>"
    notes = Counter(note for row in flagged for note in answers[row].note.split("; "))
    tally = ((escape(note), f"{count:,}") for note, count in notes.most_common())
    if reads:
        flagged.sort(key=lambda row: -reads[row])
    rows = (
        (
            f'<span title="{escape(answer.id)}">{escape(shortened(answer.id))}</span>',
            escape(answer.note),
            _key(answer.verdict),
            escape(next(filter(None, reversed(answer.lineage)), "")),
            *([as_count(reads[row])] if reads else []),
        )
        for row in flagged[:_MOST_FLAGGED]
        for answer in [answers[row]]
    )
    listing = _table(["id", "note", "verdict", "named as", *["reads"] * bool(reads)], rows, "list")
    which = f"The {_MOST_FLAGGED} with most reads" if reads else f"The first {_MOST_FLAGGED}"
    cut = f"<p>{which}, of {len(flagged):,}. The table of answers has every note.</p>"
    return (
        _table(["note", "queries"], tally, "numbers")
        + cut * (len(flagged) > _MOST_FLAGGED)
        + f'<div class="scroll" tabindex="0">{listing}</div>'
    )


def _accuracy(report: Report) -> str:
    if not report.accuracy:
        return "<p>The library is too small to measure its accuracy, and confidence is rough.</p>"
    rows = ((escape(kind), f"{rate:.1f}%") for kind, rate in report.accuracy.items())
    return (
        "<p>Measured on whole records that were held out of the library. Shorter or noisier reads, "
        "and taxa that it covers poorly, may do worse.</p>"
    ) + _table(["queries of", "answered right"], rows, "numbers")


def _key(verdict: str) -> str:
    return f'<span class="key"><i class="{verdict}"></i>{verdict}</span>'


def _with_share(count: float, total: float) -> str:
    return f"{as_count(count)}<small>{count / (total or 1):.1%}</small>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str) -> str:
    """The cells are HTML."""
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
