"""`figures`: the tables of the manual's benchmark page."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wgslbench.catalog import PEERS
from wgslbench.commands.query import connect
from wgslbench.store.devices import choose_device

_HEADINGS = (
    "Geometric means",
    "Speed-up over each peer",
    "Furthest from the copy",
    "Cases where a peer wins",
    "Cases left out of a peer's mean",
)


def figures(suite: str, device: str) -> None:
    queries = Path(__file__).with_name("figures.sql").read_text().split(";")[:-1]
    with connect() as connection:
        labels = connection.execute("SELECT DISTINCT device FROM best WHERE suite = ?", [suite]).fetchall()
        label = choose_device({label for (label,) in labels}, device)
        connection.execute(queries[0], {"device": label, "suite": suite})
        methods = [method for (method,) in connection.execute(queries[1]).fetchall()]
        print(f"Suite `{suite}` on {label}, timed by:\n\n" + "\n".join(f"- {method}" for method in methods))
        for heading, sql in zip(_HEADINGS, queries[2:], strict=True):
            cursor = connection.execute(sql)
            if rows := cursor.fetchall():
                print(f"\n### {heading}\n\n{table([column[0] for column in cursor.description], rows)}")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Without the columns that are empty."""
    columns = zip(header, ["---"] * len(header), *rows, strict=True)
    filled = (column for column in columns if set(column[2:]) != {None})
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in zip(*filled, strict=True))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.{2 if value < 10 else 1}f}"
    return "" if value is None else PEERS[value].title if value in PEERS else str(value).replace("|", "\\|")
