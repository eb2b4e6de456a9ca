"""From the lines of a spreadsheet to a table: finds the header, and accounts for every other line."""

from collections import Counter
from collections.abc import Iterable, Sequence

from assay_core.errors import InvalidInput
from assay_core.file_text import excerpt
from control_plane.datasets.columns import known_names, plain
from control_plane.datasets.options import ImportOptions
from control_plane.datasets.table import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Row, Table, clean, require_within

HEADER_WITHIN = 30

# A row's number as a spreadsheet shows it, and its cells.
Line = tuple[int, list[str]]


def table_of(grid: Iterable[Sequence[str]], options: ImportOptions) -> Table:
    lines = _filled_lines(grid)
    if not lines:
        raise InvalidInput("The file is empty.")
    start = _header_index(lines, options)
    header = lines[start][1]
    names = _names(header)
    table = Table([name for name in names if name], [])
    table.notes += [
        f"Row {number} is above the header, and is not a question: {excerpt(' '.join(cells))}"
        for number, cells in lines[:start]
    ]
    for number, cells in lines[start + 1 :]:
        if cells == header:
            table.notes.append(f"Row {number} repeats the header, and is not a question.")
        elif len(cells) > len(header):
            raise InvalidInput(
                f"Row {number} has {len(cells)} cells, and the header in row {lines[start][0]} has {len(header)}. "
                "Put quotes around a cell that holds the separator, name every column, or give the header's row "
                "(--header-row)."
            )
        else:
            table.rows.append(Row(f"row {number}", dict(zip(names, cells, strict=False))))
    if blank := lines[-1][0] - lines[start][0] - len(lines[start + 1 :]):
        table.notes.append(f"Blank rows passed over: {blank:,}.")
    return table


def header_likeness(cells: Sequence[str], known: set[str]) -> int:
    """0, 1 or 2. One cell alone is a title, whatever it says, and a row that answers A twice is no header."""
    filled = [cell for cell in cells if cell.strip()]
    return min(2, len(known & {plain(cell.partition("(")[0]) for cell in filled})) if len(filled) > 1 else 0


def _filled_lines(grid: Iterable[Sequence[str]]) -> list[Line]:
    lines: list[Line] = []
    count = 0
    for number, written in enumerate(grid, 1):
        count += len(written) or 1
        require_within(count, MAX_CELLS, "cells")
        cells = [cell and clean(cell, f"row {number}") for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append((number, cells))
            require_within(len(cells), MAX_COLUMNS, "columns")
            if len(lines) > MAX_ROWS + HEADER_WITHIN:
                require_within(len(lines), MAX_ROWS, "rows")
    return lines


def _header_index(lines: list[Line], options: ImportOptions) -> int:
    if options.header_row:
        numbers = [number for number, _ in lines]
        if options.header_row not in numbers:
            raise InvalidInput(f"Row {options.header_row} is blank or past the end, so it cannot be the header.")
        return numbers.index(options.header_row)
    known, top = known_names(options.columns), [cells for _, cells in lines[:HEADER_WITHIN]]
    likeness = [header_likeness(cells, known) for cells in top]
    if 2 in likeness:
        return likeness.index(2)
    usual_width = Counter(map(len, top)).most_common(1)[0][0]
    return next(index for index, cells in enumerate(top) if len(cells) >= usual_width)


def _names(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {position}"
        names.append(f"{name} ({position})" if name in names else name)
    return names
