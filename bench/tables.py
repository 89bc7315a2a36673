# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Prints results as the tables of docs/performance.md, and keeps the targets that they miss."""

from collections.abc import Iterable, Sequence

missed: list[str] = []


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |".replace("|  |", "| |").replace("|  |", "| |"), flush=True)


def figure(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"  # the sum has no negative zero


def checked(what: str, value: float, limit: float | None, digits: int) -> str:
    """A figure, which is bold if it misses its target."""
    if limit is None or value <= limit:
        return figure(value, digits)
    missed.append(f"{what}: {value:.4g}, at most {limit:g}")
    return f"**{figure(value, digits)}**"


def checked_least(what: str, value: float, least: float, digits: int) -> str:
    """The same for a figure that must be large."""
    if value >= least:
        return figure(value, digits)
    missed.append(f"{what}: {value:.4g}, at least {least:g}")
    return f"**{figure(value, digits)}**"


def at_most(limit: float | None) -> str:
    return "" if limit is None else f"at most {limit:g}" if limit else "0"


def target(what: str, value: float, limit: float | None, digits: int = 0) -> list[str]:
    """A row of a table of targets."""
    return [what, checked(what, value, limit, digits), at_most(limit)]


def verdict() -> int:
    """Lists what was missed, and gives the exit status."""
    print("", *(f"MISSED {what}" for what in missed), sep="\n")
    return 1 if missed else 0
