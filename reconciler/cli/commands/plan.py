"""`reconciler plan`."""

import os
from typing import Any

import click

from reconciler.cli import options, terminal
from reconciler.cli.planning import OUTPUTS, exit_code, make_report, markdown_of, planning_options, view_of


@click.command("plan")
@planning_options
@options.output(*OUTPUTS)
@options.option(
    "--max-size",
    type=click.IntRange(min=1000),
    metavar="BYTES",
    help="The most Markdown to write.  [default: the forge's limit for a comment]",
)
@click.pass_context
def command(
    ctx: click.Context, /, output: str, max_size: int | None, fail_on: str, detailed_exitcode: bool, **inputs: Any
) -> None:
    """Tell what the hub will do. Writes nothing.

    With --base, tell only what merging this branch, with its uncommitted edits, would do.
    """
    report = make_report(**inputs)
    terminal.show(view_of(report, output, max_size))
    if output == "github":
        from reconciler.adapters.forges.summary import write_step_summary

        write_step_summary(os.environ, lambda limit: markdown_of(report, min(limit, max_size or limit)))
    ctx.exit(exit_code(report, fail_on, detailed_exitcode))
