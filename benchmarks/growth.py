"""How each operation's time and memory scale with ten times the rows, the users or the items."""

from harness import print_table, run_job

BASE = {"rows": 200_000, "users": 20_000, "items": 5_000}
CHANGES = {
    "10 × rows": {"rows": 2_000_000},
    "10 × users": {"users": 200_000},
    "10 × items, or columns": {"items": 50_000},
    "10 × all": {name: 10 * size for name, size in BASE.items()},
}


def _format_cost(metrics: dict[str, float]) -> str:
    return f"{metrics['seconds'] * 1000:,.0f} ms, {metrics['memory'] / 1e6:.0f} MB"


def main() -> None:
    for family in ("recommenders", "FMs", "linear models"):
        runs = [
            run_job("scaling", family=family, **BASE | change).metrics
            for change in ({}, *CHANGES.values())
        ]
        rows = [
            [operation, *(_format_cost(run[operation]) for run in runs)] for operation in runs[0]
        ]
        print_table(f"Growth of {family}", ["", "Base", *CHANGES], rows)
