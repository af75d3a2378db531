"""Text that stays text in Markdown, LaTeX and HTML, and the frame of a self-contained page."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

from tabulate import LATEX_ESCAPE_RULES

_LATEX = LATEX_ESCAPE_RULES | {
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$^\dagger$",
    "κ": r"$\kappa$",
    "|": r"\textbar{}",
}
_STYLE = """body { font: 16px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto;
  padding: 0 .75rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem; line-height: 1.25 }
.scroll { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; border: solid #333; border-width: 2px 0; font-size: .9rem }
thead { border-bottom: 1px solid #333 }
th, td { padding: .25rem .5rem; text-align: right; font-variant-numeric: tabular-nums }
th:first-child { text-align: left } tbody th { font-weight: normal }
tbody tr:nth-child(even) { background: #f3f3f3 }
figure { margin: 2rem 0 } img { max-width: 100%; min-width: 44rem }
@media (max-width: 44rem) { table { width: 100%; font-size: .8rem } th, td { padding: .25rem } }"""


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|<>\[\]~$&]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def latex_row(texts: Sequence[str]) -> str:
    # After `\\`, LaTeX would read a bracket or a star that starts the next row as an argument.
    return re.sub(r"^(?=[\[*])", "{}", " & ".join(map(latex_text, texts))) + r" \\"


def paragraph(text: str) -> str:
    return f"<p>{escape(text, quote=False)}</p>"


def figure(png: bytes, caption: str) -> str:
    """On a phone it scrolls, so that its labels stay legible."""
    source, text = f"data:image/png;base64,{b64encode(png).decode()}", escape(caption)
    picture = f'<div class="scroll"><img src="{source}" alt="{text}"></div>'
    return f"<figure>{picture}<figcaption>{text}</figcaption></figure>"


def page(title: str, parts: Iterable[str], style: str = "") -> str:
    """`parts` are HTML, and `style` is CSS to add to the usual."""
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>\n{_STYLE}\n{style}\n</style>",
        f"<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, *parts, "</html>\n"])
