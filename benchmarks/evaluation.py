"""Every method on every dataset in a folder. Prints a Markdown table, and can put it in the docs.

python benchmarks/evaluation.py RECORDINGS [--update-docs]
"""

import argparse
from pathlib import Path

from measuring import DOCS, TABLE_PATTERN, Table, replace_in

from soundbearing.evaluation.comparison import evaluate
from soundbearing.evaluation.outcome import figure_text

PAGE = DOCS / "evaluation.md"
METRICS = ["mean_error_deg", "median_error_deg", "within_tolerance", "precision", "recall", "f1", "speed"]


def print_results(recordings: Path, methods: list[str] | None) -> Table:
    rows = []
    for labels in sorted(recordings.glob("*/labels.csv")):
        evaluation = evaluate(labels.parent, methods)
        for method, summary in evaluation.overall.items():
            rows.append([labels.parent.name, method, *(figure_text(name, summary[name]) for name in METRICS)])
    if not rows:
        raise SystemExit(f"{recordings} holds no datasets.")
    table = Table("Dataset", "Method", *map(evaluation.title, METRICS), left=2)
    for row in rows:
        table.add(*row)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder of datasets")
    parser.add_argument("--method", action="append", help="by default, all")
    parser.add_argument("--update-docs", action="store_true", help=f"replace the table in {PAGE.name}")
    arguments = parser.parse_args()
    table = print_results(arguments.recordings, arguments.method)
    if arguments.update_docs:
        replace_in(PAGE, r"(?=\| Dataset \| Method \|)" + TABLE_PATTERN, table.text)


if __name__ == "__main__":
    main()
