"""Every method on every dataset in a folder. Prints a Markdown table, and can put it in the docs.

python benchmarks/evaluation.py RECORDINGS [--update-docs]
"""

import argparse
import re
from pathlib import Path

from soundbearing.evaluation.comparison import evaluate
from soundbearing.evaluation.outcome import figure_text

PAGE = Path(__file__).parents[1] / "docs" / "evaluation.md"
METRICS = ["mean_error_deg", "median_error_deg", "within_tolerance", "precision", "recall", "f1", "speed"]


def table(recordings: Path, methods: list[str] | None) -> str:
    rows = []
    for labels in sorted(recordings.glob("*/labels.csv")):
        evaluation = evaluate(labels.parent, methods)
        for method, summary in evaluation.overall.items():
            rows.append([labels.parent.name, method, *(figure_text(name, summary[name]) for name in METRICS)])
    if not rows:
        raise SystemExit(f"{recordings} holds no datasets.")
    head = [["Dataset", "Method", *map(evaluation.title, METRICS)], ["---"] * 2 + ["--:"] * len(METRICS)]
    return "".join(f"| {' | '.join(row)} |\n" for row in head + rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder of datasets")
    parser.add_argument("--method", action="append", help="by default, all")
    parser.add_argument("--update-docs", action="store_true", help=f"replace the table in {PAGE.name}")
    arguments = parser.parse_args()
    text = table(arguments.recordings, arguments.method)
    print(text, end="")
    if arguments.update_docs:
        page, found = re.subn(
            r"\| Dataset \| Method \|.*\n(\|.*\n)*", lambda _: text, PAGE.read_text("utf-8")
        )
        if found != 1:
            raise SystemExit(f"{PAGE} should hold one table of results, not {found}.")
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
