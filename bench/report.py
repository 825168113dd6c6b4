#!/usr/bin/env python3
"""Turns the figures of `compare.py --json` into the table and the chart of the manual."""

import argparse
import json
import statistics
from pathlib import Path

Row = dict[str, float]


def speedup(row: Row) -> float:
    return row["xla"] / row["xjitc"]


def summarize(rows: dict[str, Row]) -> str:
    def share(key: str) -> float:
        ours, theirs = (sum(r[f"{side}_{key}"] for r in rows.values()) for side in ("xjitc", "xla"))
        return ours / max(theirs, 1e-9)

    mean = statistics.geometric_mean(speedup(row) for row in rows.values())
    return (
        f"geomean {mean:.2f}x XLA on {len(rows)} workloads; "
        f"compile time {share('compile'):.2f} and scratch memory {share('arena'):.2f} of XLA's"
    )


def table(rows: dict[str, Row], avx2: dict[str, Row]) -> str:
    lines = [
        "| Workload | XLA, ms | xjitc, ms | Speed-up | AVX2, ms | Compile, s: XLA | xjitc |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for name, row in rows.items():
        times = f"{row['xla'] * 1e3:.3g} | {row['xjitc'] * 1e3:.3g} | {speedup(row):.2f}"
        narrow = f"{avx2[name]['xjitc'] * 1e3:.3g}" if name in avx2 else ""
        compiles = f"{row['xla_compile']:.2f} | {row['xjitc_compile']:.2f}"
        lines.append(f"| `{name}` | {times} | {narrow} | {compiles} |")
    return "\n".join(lines)


def draw_chart(rows: dict[str, Row], path: Path) -> None:
    import matplotlib.pyplot as plt  # Only the chart needs it.

    figure, axes = plt.subplots(figsize=(7, 0.5 + 0.19 * len(rows)), layout="constrained")
    speedups = [speedup(row) for row in rows.values()]
    bars = axes.barh(list(rows), [value - 1 for value in speedups], left=1)
    axes.bar_label(bars, [f"{value:.1f}" for value in speedups], padding=2, fontsize=8)
    axes.set(xscale="log", xlabel="times as fast as XLA", ylim=(len(rows), -1))
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], labels=["1", "2", "5", "10", "20", "50", "100"])
    axes.tick_params(labelsize=8)
    axes.margins(x=0.1)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("--chart", type=Path, help="write a bar chart to this PNG file")
    parser.add_argument("--avx2", type=Path, help="the figures of a run with --cpu x86-64-v3")
    options = parser.parse_args()
    rows: dict[str, Row] = json.loads(options.figures.read_text())
    rows = dict(sorted(rows.items(), key=lambda item: -speedup(item[1])))
    avx2: dict[str, Row] = json.loads(options.avx2.read_text()) if options.avx2 else {}
    print(table(rows, avx2), summarize(rows), sep="\n\n")
    if options.chart:
        draw_chart(rows, options.chart)


if __name__ == "__main__":
    main()
