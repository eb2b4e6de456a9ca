"""One table in every format."""

import csv
import io
import json

import openpyxl

from control_plane.datasets.bank import import_bank
from control_plane.datasets.options import ImportOptions


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def workbook(rows, formats=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


WRITERS = {
    "csv": delimited,
    "tsv": lambda rows: delimited(rows, "\t"),
    "xlsx": workbook,
    "json": lambda rows: json.dumps({"data": records(rows)}).encode(),
    "jsonl": lambda rows: "\n".join(json.dumps(one, ensure_ascii=False) for one in records(rows)).encode(),
}


def imported(content, suffix="csv", **options):
    content = content.encode() if isinstance(content, str) else content
    return import_bank(io.BytesIO(content), f"set.{suffix}", ImportOptions(**options))


def references(bank):
    return [question["reference_answers"][0]["value"] for question in bank.questions]
