"""The names by which others know a clone's repository."""

from reconciler.adapters.git.repository import Repository

_USUAL_BRANCHES = {"main", "master"}


def remote_urls(repository: Repository) -> list[str]:
    """The URLs of all remotes, as written and as `insteadOf` rewrites them."""
    written = repository.ask("config", "--get-regexp", r"^remote\..*\.url$") or ""
    rewritten = (line.partition("\t")[2].rpartition(" ")[0] for line in repository.text("remote", "-v").splitlines())
    return [*(line.partition(" ")[2] for line in written.splitlines()), *rewritten]


def default_branches(repository: Repository, remote: str) -> set[str]:
    """The branches that may be the default one. A CI job's checkout seldom has the remote's HEAD to tell."""
    tracking = f"refs/remotes/{remote}/"
    listing = repository.text("for-each-ref", "--format=%(refname) %(symref)", "refs/heads/", tracking)
    refs = dict(line.partition(" ")[::2] for line in listing.splitlines())
    names = {ref.removeprefix(tracking).removeprefix("refs/heads/") for ref in refs} - {"HEAD"}
    head = {refs.get(f"{tracking}HEAD", "").removeprefix(tracking)} - {""}
    # A clone of a work tree takes for HEAD whichever branch was checked out there.
    return (head | (names & _USUAL_BRANCHES)) or (names | _USUAL_BRANCHES)
