"""Tells the user how to install an optional dependency."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that an extra of ``pyproject.toml`` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. It comes with mmlr_fast's {extra!r} extra: in a checkout of mmlr_fast, "
            f'run pip install ".[{extra}]"',
            name=error.name,
        ) from error
