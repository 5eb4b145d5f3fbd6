"""What a change allows, by its commits and by the command line."""

from collections.abc import Iterable

from reconciler.adapters.git.change_log import change_log
from reconciler.adapters.git.repository import Repository
from reconciler.analysis.review.allowances import Allowances
from reconciler.model.harm import Allowance, allowances_in


def read_allowances(repository: Repository, base: str, head: str, options: Iterable[Allowance]) -> Allowances:
    log = change_log(repository, base, head)
    trailers = (each for commit, message in log.messages.items() for each in allowances_in(message, commit))
    return Allowances((*trailers, *options), log.complete)
