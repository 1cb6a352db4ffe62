"""Forests and boosting beside other libraries: speed, accuracy, size and memory.

Run from the repository's root on Linux, with the `bench` extra and R's ranger installed.
"""

import typer

from benchmarks.ensembles import defaults, footprint, job, speed

app = typer.Typer(add_completion=False, help=__doc__, pretty_exceptions_enable=False)
app.command()(speed.forest)
app.command()(speed.boosting)
app.command()(job.job)
app.command()(defaults.defaults)
app.command()(footprint.size)
app.command()(footprint.memory)

if __name__ == "__main__":
    app()
