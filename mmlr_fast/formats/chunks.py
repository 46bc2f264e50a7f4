"""Text as chunks of whole lines, which threads convert side by side."""

from collections.abc import Iterable, Iterator


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the text again so that no line is split between chunks."""
    unfinished: list[bytes | memoryview] = []
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join([*unfinished, memoryview(piece)[:cut]])
            unfinished.clear()
        unfinished.append(piece[cut:])
    yield b"".join(unfinished)
