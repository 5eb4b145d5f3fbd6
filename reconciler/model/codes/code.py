from typing import NamedTuple

from reconciler.model.findings import Severity


class Code(NamedTuple):
    name: str
    # One sentence in Markdown, and the usual fix.
    meaning: str
    fix: str
    severity: Severity = Severity.ERROR
    # Its findings may carry harms. A review makes an error of new ones, until the change allows them.
    irreversible: bool = False
