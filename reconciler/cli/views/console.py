"""Text for a terminal or a log, line by line."""

from collections.abc import Iterable, Sequence

from reconciler.model.escaping import printable, without_ci_commands

# Text, or text with a style such as "bold red".
Part = str | tuple[str, str]


class Page:
    def __init__(self, color: bool = False, width: int = 120):
        self.color, self.width = color, width
        self._lines: list[str] = []

    def line(self, *parts: Part) -> None:
        self._lines.append(without_ci_commands("".join(map(self._styled, parts)).rstrip(" ")))

    def gap(self) -> None:
        """An empty line, unless the page is still empty."""
        if self._lines:
            self.line()

    def heading(self, text: str, *rest: Part) -> None:
        self.line()
        self.line((text, "bold"), *rest)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Part]], indent: int = 2) -> None:
        """Columns as wide as their cells. Only the last may be long: it is wrapped to the page."""
        import textwrap

        table = [[(header, "dim") for header in headers], *([_parts(cell) for cell in row] for row in rows)]
        widths = [max(len(row[column][0]) for row in table) + 2 for column in range(len(headers) - 1)]
        room = max(24, self.width - indent - sum(widths))
        for *cells, (last, style) in table:
            lead: list[Part] = [(text.ljust(width), look) for (text, look), width in zip(cells, widths, strict=True)]
            for piece in textwrap.wrap(last, room, break_long_words=False, break_on_hyphens=False) or [""]:
                self.line(" " * indent, *lead, (piece, style))
                lead = [" " * sum(widths)]

    def text(self) -> str:
        return "".join(line + "\n" for line in self._lines)

    def _styled(self, part: Part) -> str:
        text, style = _parts(part)
        if not (self.color and style):
            return text
        from rich.style import Style

        return Style.parse(style).render(text)


def _parts(part: Part) -> tuple[str, str]:
    return (printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1])
