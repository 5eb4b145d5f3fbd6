"""Why a file of an export cannot be used. No message quotes the file, which may hold a Secret."""

from reconciler.model.codes import finding
from reconciler.model.findings import Finding, Position

EXPORT_AGAIN = "export again with `reconciler export`, or with `kubectl get ... -A -o json` and check that it succeeds"
MAX_DEPTH = 150


class ExportFault(Exception):
    def __init__(self, code: str, message: str, hint: str = EXPORT_AGAIN, line: int = 0):
        super().__init__(message)
        self.code, self.message, self.hint, self.line = code, message, hint, line

    def finding(self, file: str) -> Finding:
        return finding(self.code, self.message, self.hint, Position(file, self.line))


class NotAnExport(ExportFault):
    """Well-formed data of some other sort, such as a user's notes."""

    def __init__(self) -> None:
        super().__init__("export-unreadable", "the export cannot be read: it holds no Kubernetes objects")


def truncated(sign: str, hint: str = EXPORT_AGAIN, line: int = 0) -> ExportFault:
    return ExportFault("export-truncated", f"the export is truncated: {sign}", hint, line)


def unreadable(cause: str, hint: str = EXPORT_AGAIN, line: int = 0) -> ExportFault:
    return ExportFault("export-unreadable", f"the export cannot be read: {cause}", hint, line)


def too_large(cause: str, hint: str = EXPORT_AGAIN) -> ExportFault:
    return ExportFault("export-too-large", f"the export is past a limit: {cause}", hint)


def too_deep() -> ExportFault:
    return too_large(f"it is nested more than {MAX_DEPTH} levels deep")
