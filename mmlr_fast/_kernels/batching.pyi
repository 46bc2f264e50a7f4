from collections.abc import Iterator
from typing import Any

def take_strings(iterator: Iterator[Any], room: int, overhead: int) -> list[Any]: ...
