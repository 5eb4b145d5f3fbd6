"""Where the schemas and the example are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

SCHEMAS = _ROOT / "schemas"
EXAMPLES = _ROOT / "examples"
