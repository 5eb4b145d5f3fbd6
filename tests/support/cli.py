"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from reconciler.cli import cli


def run(*arguments, env=None, stdin=None):
    """The result has exit_code, stdout and stderr."""
    result = CliRunner().invoke(
        cli, list(map(str, arguments)), input=stdin, env={"RECONCILER_DEBUG": "1", **(env or {})}
    )
    assert "internal error" not in result.stderr, result.stderr
    return result


def run_json(*arguments, **options):
    """The exit code and the parsed output."""
    result = run(*arguments, "--output", "json", **options)
    assert result.stdout, result.stderr
    return result.exit_code, json.loads(result.stdout)
