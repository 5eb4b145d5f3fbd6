"""Options of the commands that read a live hub."""

from pathlib import Path

import click

from reconciler.cli.options import Command, option


def cluster_options(command: Command) -> Command:
    command = option("--context", metavar="NAME", help="The hub's context.  [default: the current one]")(command)
    return option(
        "--kubeconfig",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The hub's kubeconfig.  [default: $KUBECONFIG, ~/.kube/config, the pod's service account]",
    )(command)
