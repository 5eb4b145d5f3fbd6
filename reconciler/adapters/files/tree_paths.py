"""Names and folders within a tree. The root folder is the empty string."""

from collections.abc import Collection

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def folders_above(path: str) -> list[str]:
    """The folders that hold a path, outermost first."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:length]) for length in range(len(parts))]


def folder_among(path: str, folders: Collection[str]) -> str | None:
    """The outermost of these folders that holds the path."""
    return next((folder for folder in folders_above(path) if folder in folders), None) if folders else None


def is_among(file: str, places: Collection[str]) -> bool:
    """Whether a file is one of the places, or lies in one."""
    return file in places or folder_among(file, places) is not None
