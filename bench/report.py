"""Runs the benchmark suites, and rewrites the table and chart of docs/performance.md.

python bench/report.py            # everything
python bench/report.py -k jets    # arguments go to pytest, and the table is only printed
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[1]
OWN = ("jetview", "NumPy backend")


def run(arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        options = [
            "--benchmark-max-time=0.4",
            "--benchmark-min-rounds=3",
            "--benchmark-quiet",
            f"--benchmark-json={path}",
        ]
        subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "bench",
                "-o",
                "pythonpath=tests bench",
                *options,
                *arguments,
            ],
            cwd=ROOT,
            check=True,
        )
        results = json.loads(path.read_text())
    works = {}
    for result in results["benchmarks"]:
        info = result["extra_info"]
        works.setdefault(result["group"], {})[info["who"]] = (
            1e3 * result["stats"]["median"],
            info["error"],
        )
    return results["machine_info"]["jetview"], works


def peers_of(entries):
    return sorted((who for who in entries if who not in OWN), key=entries.get)


def cell(entry):
    return (
        f"{entry[0]:,.{max(0, 3 - len(str(int(entry[0]))) + (entry[0] < 1))}f} ({entry[1]:.1g})"
        if entry
        else ""
    )


def table(system, works):
    lines = [
        f"{system['cpu']}, {system['isa']}, {system['threads']} thread. "
        "Median milliseconds, with the error in brackets.",
        "",
        "| work | jetview | fastest peer | ratio | other peers | NumPy backend |",
        "|---|---|---|---|---|---|",
    ]
    for work, entries in works.items():
        peers = [f"{who} {cell(entries[who])}" for who in peers_of(entries)]
        ratio = f"{entries[peers_of(entries)[0]][0] / entries['jetview'][0]:.1f}" if peers else ""
        columns = [
            work,
            cell(entries["jetview"]),
            "".join(peers[:1]),
            ratio,
            ", ".join(peers[1:]),
            cell(entries.get(OWN[1])),
        ]
        lines.append(f"| {' | '.join(columns)} |")
    return "\n".join(lines)


def chart(works, path):
    ratios = {
        f"{work}  ({peers[0]})": e[peers[0]][0] / e["jetview"][0]
        for work, e in works.items()
        if (peers := peers_of(e))
    }
    figure = Figure(figsize=(9, 0.8 + 0.27 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#2a7f8e"), fmt=" %.1f")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log",
        xlim=(0.7, 1.5 * max(ratios.values())),
        xlabel="times as fast as the fastest peer",
    )
    axes.set_xticks([1, 2, 3, 5, 10, 20], ["1", "2", "3", "5", "10", "20"])
    axes.invert_yaxis()
    axes.margins(y=0.01)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    system, works = run(sys.argv[1:])
    print(text := table(system, works))
    if not sys.argv[1:]:
        page = ROOT / "docs/performance.md"
        page.write_text(
            re.sub(
                r"(?s)(<!-- table -->\n).*(\n<!-- end -->)",
                lambda m: m[1] + text + m[2],
                page.read_text(),
            )
        )
        chart(works, ROOT / "docs/speed.png")
