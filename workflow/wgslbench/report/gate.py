"""How the cases compare with a baseline: for the terminal, and as Markdown for a pull request."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from wgslbench.stages.gate import Comparison

KINDS = ("slower", "failing", "faster", "same", "new", "removed", "failed before", "untimed")
# With names cut to this length, the rows stay far below the 65,536 characters of a comment on GitHub.
MAX_ROWS, MAX_NAME = 50, 120
MAX_LINES = 5


@dataclass(frozen=True)
class Verdicts:
    ref: str
    commit: str
    comparisons: list[Comparison]

    @property
    def headline(self) -> str:
        counts = Counter(each.kind for each in self.comparisons)
        return ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind])

    @property
    def passes(self) -> bool:
        return not any(each.kind in ("slower", "failing") for each in self.comparisons)

    @property
    def notable(self) -> list[Comparison]:
        """The gravest first."""
        listed = (each for each in self.comparisons if each.kind not in ("same", "untimed"))
        return sorted(listed, key=lambda each: (KINDS.index(each.kind), -abs(math.log(each.ratio))))

    def lines(self) -> list[str]:
        rows = (f"  {each.kind}: {each.op} {each.case}: {_detail(each)}" for each in self.notable[:MAX_LINES])
        return [f"Against {self.ref} ({self.commit[:8]}): {self.headline}", *(row.removesuffix(": ") for row in rows)]

    def markdown(self, devices: str) -> str:
        lines = [
            f"### wgslbench: {self.headline}",
            "",
            f"Against {_code(self.ref)} ({self.commit[:8]}), on {_code(devices)}.",
        ]
        if notable := self.notable:
            lines += ["", "| | Op | Case | Detail |", "|---|---|---|---|"]
            for each in notable[:MAX_ROWS]:
                detail = _detail(each) if each.now_us else _code(each.note)
                lines.append(f"| {each.kind} | {_code(each.op)} | {_code(each.case)} | {detail} |")
            lines += ["", f"And {len(notable) - MAX_ROWS:,} more."] * (len(notable) > MAX_ROWS)
        return "\n".join(lines) + "\n"


def _detail(each: Comparison) -> str:
    return f"{each.before_us:,.1f} -> {each.now_us:,.1f} us ({each.ratio - 1:+.0%})" if each.now_us else each.note


def _code(text: str) -> str:
    """As a code span, in which no markup, link or mention acts. Only a table's bar needs escaping there."""
    text = " ".join(text.split())
    text = text if len(text) <= MAX_NAME else f"{text[: MAX_NAME - 1]}…"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return text and f"{fence} {text} {fence}".replace("|", "\\|")
