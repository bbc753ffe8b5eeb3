"""Finding a user's own code by its name, `package.module:name`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from fsl_duck.errors import FslDuckError


def import_named(path: str, kind: str) -> Any:
    # Like `python -m`, find modules in the working directory; last, so none shadows a library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise FslDuckError(
            f"Could not import the {kind} {path}: {type(error).__name__}: {error}. "
            "Name an importable module and a function in it, as in: my_file:my_function"
        ) from error
