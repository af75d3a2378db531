"""The self-contained pages of `zslab reproduce`: one for each item, and their index."""

from collections.abc import Mapping
from html import escape
from urllib.parse import quote

from zslab.report.layout import Layout
from zslab.report.rebuild import Rebuilt
from zslab.runtime.markup import figure, page, paragraph

_PHONE_COLUMNS = 3
# On a phone a table is shown in parts.
_STYLE = """thead tr:not(:last-child) th { text-align: center; border-bottom: 1px solid #ccc }
.whole td { white-space: nowrap } .parts { display: none } li { margin: .75rem 0 }
@media (max-width: 44rem) { .whole { display: none } .parts { display: block } }"""


def item_page(rebuilt: Rebuilt) -> str:
    parts = [paragraph(statement) for statement in rebuilt.statements()]
    if (layout := Layout.of(rebuilt)).columns:
        parts.append(f'<div class="whole">{_table(layout)}</div>')
        parts.append(
            f'<div class="parts">{"".join(map(_table, layout.split(_PHONE_COLUMNS)))}</div>'
        )
    parts += (figure(image, caption) for caption, image in rebuilt.figures.items())
    return page(rebuilt.table.title, parts, _STYLE)


def index_page(items: Mapping[str, Rebuilt]) -> str:
    """`items` are by the path of their page from the index."""
    entries = (
        f'<li><a href="{quote(path)}">{escape(item.table.title)}</a><br>'
        f"On {escape(', '.join(item.data))}"
        + ("." if item.is_papers_data else ", which is not the paper's data.")
        + "</li>"
        for path, item in items.items()
    )
    changes = dict.fromkeys(item.describe_changes() for item in items.values() if item.changes)
    return page("Tables and figures", [*map(paragraph, changes), "<ul>", *entries, "</ul>"], _STYLE)


def _table(layout: Layout) -> str:
    head = [
        "".join(f'<th colspan="{span}">{escape(text)}</th>' for text, span in row)
        for row in layout.heading_rows()
    ]
    corners = [*["<td></td>"] * (len(head) - 1), f"<th>{escape(layout.corner)}</th>"]
    body = (
        f'<th scope="row">{escape(label)}</th>' + "".join(f"<td>{escape(t)}</td>" for t in texts)
        for label, *texts in layout.rows()
    )
    thead = "".join(f"<tr>{corner}{row}</tr>\n" for corner, row in zip(corners, head, strict=True))
    tbody = "".join(f"<tr>{row}</tr>\n" for row in body)
    return (
        f'<div class="scroll"><table><thead>\n{thead}</thead><tbody>\n{tbody}</tbody></table></div>'
    )
