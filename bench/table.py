"""Markdown tables, printed a row at a time."""


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    """Every column but the first holds numbers."""
    print_row(*titles)
    print("|---" + "|---:" * (len(titles) - 1) + "|")
