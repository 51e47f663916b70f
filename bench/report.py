"""Presents timings, which are seconds by case and then by engine."""

import statistics
from collections.abc import Iterable
from pathlib import Path

import matplotlib.figure

Timings = dict[str, dict[str, float]]


def _peers(timings: Timings) -> list[str]:
    return sorted({engine for row in timings.values() for engine in row} - {"tandem"})


def _markdown(lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def table(timings: Timings) -> str:
    """Markdown. Beside each peer's time is how many times Tandem's it is."""
    peers = _peers(timings)
    lines = [["Case", "tandem", *peers], ["---", *["---:"] * (1 + len(peers))]]
    for name, row in timings.items():
        cells = [
            f"{row[peer] * 1000:.1f} ms, {row[peer] / row['tandem']:.2f}x" if peer in row else ""
            for peer in peers
        ]
        lines.append([f"`{name}`", f"{row['tandem'] * 1000:.1f} ms", *cells])
    means = [
        statistics.geometric_mean(
            row[peer] / row["tandem"] for row in timings.values() if peer in row
        )
        for peer in peers
    ]
    lines.append(["Geometric mean", "", *(f"{mean:.2f}x" for mean in means)])
    return _markdown(lines)


def peaks(rows: Iterable[tuple[str, int, int | None]]) -> str:
    lines = [["Case", "tandem", "acero"], ["---", "---:", "---:"]]
    for name, *sizes in rows:
        lines.append([f"`{name}`", *("" if size is None else f"{size:,} MiB" for size in sizes)])
    return _markdown(lines)


def chart(timings: Timings, path: Path) -> None:
    figure = matplotlib.figure.Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    peers = _peers(timings)
    for index, peer in enumerate(peers):
        rows = {place: row for place, row in enumerate(timings.values()) if peer in row}
        places = [place + (index - (len(peers) - 1) / 2) * 0.27 for place in rows]
        bars = axes.barh(
            places, [row[peer] / row["tandem"] for row in rows.values()], 0.25, label=peer
        )
        axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=2)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(timings)), list(timings))
    axes.invert_yaxis()
    axes.set_xlabel("Each peer's time over Tandem's: to the right of the line, Tandem is faster")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
