"""`history` as one page that needs no script and nothing from the network."""

from reconciler.adapters.templating import environment
from reconciler.analysis.status.wording import details
from reconciler.cli.views.history_picture import picture
from reconciler.cli.views.history_text import identity, outcome, took
from reconciler.model.escaping import printable
from reconciler.operations.audit.history import History


def history_html(history: History, whole: History, cluster: str | None) -> str:
    """The page. Its pictures are of the whole history, since one that began before `--since` would have holes."""
    jinja = environment(html=True)
    jinja.finalize = lambda value: printable(value) if type(value) is str else value
    uncut = {id(run.record): run for run in whole.runs}
    return jinja.get_template("history.html.j2").render(
        runs=[(run, picture(uncut[id(run.record)], cluster)) for run in reversed(history.runs)],
        notes=history.notes,
        warnings=history.warnings,
        cluster=cluster,
        outcome=outcome,
        identity=identity,
        took=took,
        details=details,
    )
