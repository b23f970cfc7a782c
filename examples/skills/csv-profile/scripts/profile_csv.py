"""Summarise a CSV or TSV file, column by column."""

import argparse
import codecs
import csv
import io
import math
import statistics
import sys
from collections import Counter
from pathlib import Path


def decode(data: bytes, encoding: str) -> str:
    """As its byte order mark says, or else in `encoding`."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    return data.decode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding)


def numbers(values: Counter[str]) -> list[float]:
    """All the values, or none unless each is a number."""
    try:
        parsed = [float(value) for value in values.elements()]
    except ValueError:
        return []
    return parsed if all(map(math.isfinite, parsed)) else []


def describe(name: str, values: Counter[str], rows: int, top: int) -> str:
    if found := numbers(values):
        median, mean = statistics.median(found), statistics.fmean(found)
        summary = f"{min(found):g} to {max(found):g}, median {median:g}, mean {mean:g}"
    else:
        summary = ", ".join(f"{text:.40} ({n})" for text, n in values.most_common(top))
    kind = "number" if found else "text"
    cells = (name, kind, str(rows - values.total()), str(len(values)), summary)
    plain = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(plain)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--top", type=int, default=3, help="commonest values to show")
    parser.add_argument("--encoding", default="utf-8", help="such as cp1252")
    arguments = parser.parse_args()
    try:
        text = decode(arguments.file.read_bytes(), arguments.encoding)
    except OSError as error:
        sys.exit(f"can't read {arguments.file}: {error.strerror}")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        sys.exit(
            f"line {line} is not {error.encoding}; give --encoding, such as cp1252"
        )
    except LookupError as error:
        sys.exit(str(error))

    csv.field_size_limit(max(len(text), 1))
    delimiter = max(",;\t|", key=text.lstrip().partition("\n")[0].count)
    table = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    names = next(table, [])
    columns: list[Counter[str]] = [Counter() for _ in names]
    rows = ragged = 0
    for row in table:
        rows, ragged = rows + 1, ragged + (len(row) != len(names))
        for values, value in zip(columns, map(str.strip, row), strict=False):
            if value:
                values[value] += 1

    print(f"{rows} rows, {len(names)} columns; {ragged} rows of the wrong length\n")
    print("| Column | Type | Empty | Distinct | Values |\n|---|---|--:|--:|---|")
    for name, values in zip(names, columns, strict=True):
        print(describe(name, values, rows, arguments.top))


if __name__ == "__main__":
    main()
