"""botcmds' own database."""

import sys
from importlib import import_module

# sqlite-utils loads numpy if it can, for column types that we never store. That would slow every start.
if "numpy" not in sys.modules:
    sys.modules["numpy"] = None  # type: ignore[assignment]
    try:
        import_module("sqlite_utils")
    finally:
        del sys.modules["numpy"]
