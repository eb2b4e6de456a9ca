"""The verifier of a band structure's k-point path."""

from collections.abc import Iterator
from pathlib import Path

import regex
from pydantic import Field

from assay_core.file_text import read_text
from bench_server.grading.verifiers.base import Verdict
from bench_server.grading.verifiers.bounds import within
from bench_server.grading.verifiers.lookup import FileVerifier
from bench_server.grading.verifiers.numbers import read_numbers

Point = tuple[float, float, float]


class TextFileKptPath(FileVerifier):
    required_points: list[Point] = Field(min_length=1)
    tolerance: float = Field(default=1e-6, ge=0)
    require_line_mode: bool = True
    require_order: bool = True

    def check_file(self, name: str, path: Path) -> Verdict:
        text = read_text(path)
        expected = " → ".join(str(point) for point in self.required_points)
        if self.require_line_mode and not regex.search(r"\bline(?:[-_]?mode|_cartesian)?\b", text, regex.IGNORECASE):
            return Verdict(False, "it is not in line mode", expected)
        rows = list(_coordinate_rows(text))
        if not all(any(self._offers(row, point) for row in rows) for point in self.required_points):
            return Verdict(False, f"a required point is not among its {len(rows)} k-points", expected)
        # Each search resumes where the last one stopped, so a path may return to an earlier point.
        ahead = iter(rows)
        if self.require_order and not all(any(self._offers(row, p) for row in ahead) for p in self.required_points):
            return Verdict(False, f"its {len(rows)} k-points visit the required ones in another order", expected)
        return Verdict(True, f"its {len(rows)} k-points hold the required path", expected)

    def _offers(self, row: list[float], point: Point) -> bool:
        return all(within(value, wanted, self.tolerance) for value, wanted in zip(row, point, strict=True))


def _coordinate_rows(text: str) -> Iterator[list[float]]:
    lines = (regex.split("[#!]", line, maxsplit=1)[0] for line in text.split("\n"))
    rows = [[number.value for number in read_numbers(line, thousands=False)] for line in lines]
    rows = [row for row in rows if len(row) >= 3]
    # A fourth number is a weight after the point, unless the file counts or numbers its points first.
    wide = [row for row in rows if len(row) == 4]
    count_first = all(row[0] >= 1 and row[0].is_integer() for row in wide)
    return (row[1:] if len(row) == 4 and count_first else row[:3] for row in rows)
