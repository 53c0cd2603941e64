"""Results as HTML, for notebooks."""

import html
from collections.abc import Iterable, Sequence

from textmill._base.plain import escaped

# The colours are translucent, so that they suit light and dark themes.
COLOURS = ["#4e79a755", "#f28e2b55", "#59a14f55", "#e1575955", "#b07aa155"]
MOST_SHOWN = 2000


def _text(value: object) -> str:
    return html.escape(escaped(str(value), keep="\n\t"))


def _block(contents: str) -> str:
    # Jupyter would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{contents}</div>'


def _rest(count: int) -> str:
    return f"<p>and {count - MOST_SHOWN:,} more</p>" if count > MOST_SHOWN else ""


def coloured(pieces: Sequence[tuple[str, list[int]]]) -> str:
    """Pieces of a text, each with its ids."""
    spans = "".join(
        f'<span title="{" ".join(map(str, ids))}" style="background:{COLOURS[at % len(COLOURS)]}">{_text(piece)}'
        f"{f'<sub>{len(ids)}</sub>' if len(ids) > 1 else ''}</span>"
        for at, (piece, ids) in enumerate(pieces[:MOST_SHOWN])
    )
    return _block(f'<div style="white-space:pre-wrap;line-height:1.8">{spans}</div>{_rest(len(pieces))}')


def framed(page: str) -> str:
    """A whole web page, whose script cannot reach the notebook."""
    style = "width:100%;height:52em;border:0"
    return _block(f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>')


def marked(pieces: Iterable[tuple[str, bool]]) -> str:
    """Pieces of a text, each with whether it is highlighted."""
    parts = (f"<mark>{_text(piece)}</mark>" if is_marked else _text(piece) for piece, is_marked in pieces)
    return _block(f"<p>{''.join(parts)}</p>")


def ranking(
    caption: str, names: Iterable[str], rows: Sequence[tuple[object, float, *tuple[str, ...]]]
) -> str:
    """A table whose second column is a number, with a bar."""
    longest = max((abs(row[1]) for row in rows), default=0) or 1

    def cells(name: object, number: float, *others: str) -> str:
        colour = COLOURS[3] if number < 0 else COLOURS[0]
        style = f"display:inline-block;width:{6 * abs(number) / longest:.2f}em;background:{colour}"
        bar = f'{number:.3f} <span style="{style}">&nbsp;</span>'
        return "".join(
            f'<td style="text-align:left">{each}</td>' for each in [_text(name), bar, *map(_text, others)]
        )

    header = "".join(f'<th style="text-align:left">{_text(name)}</th>' for name in names)
    body = "".join(f"<tr>{cells(*row)}</tr>" for row in rows[:MOST_SHOWN])
    return _block(f"<p>{_text(caption)}</p><table><tr>{header}</tr>{body}</table>{_rest(len(rows))}")
