"""`query`."""

import csv
import json
import math
import sys
from typing import Any

import duckdb
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wgslbench.errors import UserError
from wgslbench.locations import require_workspace

_FORMULA_STARTS = ("=", "+", "-", "@")


def connect() -> duckdb.DuckDBPyConnection:
    path = require_workspace() / "artifacts" / "results.duckdb"
    if not path.is_file():
        raise UserError("there are no results yet: run snakemake --cores 1 reports/smoke.html")
    try:
        return duckdb.connect(path, read_only=True)
    except duckdb.Error as error:
        raise UserError(f"{error}\nThe snakemake command builds a damaged database again.") from error


def query(sql: str, style: str) -> None:
    try:
        with connect() as connection:
            cursor = connection.execute(sql)
            columns, rows = ([column[0] for column in cursor.description], cursor.fetchall()) if cursor else ([], [])
    except duckdb.Error as error:
        raise UserError(str(error)) from error
    if style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_for_spreadsheets, row) for row in (columns, *rows))
    elif style == "json":
        if len(set(columns)) < len(columns):
            raise UserError("JSON needs a different name for each column: rename them with AS")
        records = [dict(zip(columns, map(_for_json, row), strict=True)) for row in rows]
        print(json.dumps(records, indent=1, default=str, ensure_ascii=False))
    else:
        table = Table(*(Column(Text(name), overflow="fold") for name in columns), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(_for_reading(value)) for value in row))
        # A pipe has no width to fit.
        Console(width=None if sys.stdout.isatty() else 10**6).print(table)


def _for_spreadsheets(value: Any) -> Any:
    """They run text that looks like a formula, unless an apostrophe leads it."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if is_formula else value


def _for_json(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _for_reading(value: Any) -> str:
    return "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
