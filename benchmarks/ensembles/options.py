"""The options that the commands share."""

from collections.abc import Collection
from typing import Annotated

import typer

Tables = Annotated[list[str] | None, typer.Option(help="Repeat for several. By default, all.")]
Peers = Annotated[list[str] | None, typer.Option(help="Repeat for several; 'none' for ours alone.")]
Trees = Annotated[int | None, typer.Option(min=1, help="By default, fewer on large tables.")]
Repeats = Annotated[
    int, typer.Option(min=1, help="Runs of whatever lasts under a second; the best is shown.")
]


def chosen(names: list[str] | None, known: Collection[str]) -> list[str]:
    if unknown := set(names or []) - set(known):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(known)}.")
    return names or list(known)


def chosen_peers(names: list[str] | None, known: Collection[str]) -> list[str]:
    return [] if names == ["none"] else chosen(names, known)
