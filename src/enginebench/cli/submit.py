"""`submit`."""

import typer

app = typer.Typer()
