"""What a benchmark yields, and the table that shows it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A target that is stated as a multiple of a peer is given here as that multiple of the peer's value."""

    what: str
    value: float
    unit: str
    peer: tuple[str, float] | None = None
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        peer, target, missed = "", "", False
        if self.peer:
            name, value = self.peer
            peer = f"{name} {rounded(value)} (ours is {rounded(self.value / value)}×)"
        if self.at_least is not None:
            target, missed = f"≥ {rounded(self.at_least)}", self.value < self.at_least
        if self.at_most is not None:
            target, missed = f"≤ {rounded(self.at_most)}", self.value > self.at_most
        return [self.what, f"{rounded(self.value)} {self.unit}", peer, target, "MISSED" if missed else ""]


def rounded(value: float) -> str:
    """Three significant digits, with no exponent."""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def table(rows: list[tuple[str, Figure | tuple[str, str]]]) -> str:
    """A row is a benchmark's name, with a figure, or with the reason why there is none and a mark."""
    lines = [["Name", "What", "Figure", "Peer", "Target", ""]]
    lines += [[name, *(row.cells() if isinstance(row, Figure) else [row[0], "", "", "", row[1]])] for name, row in rows]
    widths = [max(1, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
