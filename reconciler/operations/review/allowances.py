"""What a change allows, by its commits and by the command line."""

from collections.abc import Iterable

from reconciler.adapters.git.log import Log
from reconciler.adapters.git.repository import Repository
from reconciler.analysis.review.allowances import Allowances
from reconciler.model.harm import Allowance, allowances_in


def read_allowances(repository: Repository, base: str, head: str, options: Iterable[Allowance]) -> Allowances:
    messages, complete = Log(repository).messages(base, head)
    trailers = (each for commit, message in messages.items() for each in allowances_in(message, commit))
    return Allowances((*trailers, *options), complete)
