"""A folder with a subfolder for each class, and in that a file for each text."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .lines import Lines
from .records import Fault, Record, Records

_CLUTTER = ("Thumbs.db", "desktop.ini", "__MACOSX")  # which file managers leave behind


def parse(path: str | os.PathLike[str], encoding: str) -> Records:
    root, skipped = Path(path), Counter[str]()
    entries = _entries_of(root, skipped)
    classes = [entry for entry in entries if entry.is_dir()]
    if not classes:
        raise Fault(None, " is a folder, so it needs a subfolder of text files for each class")
    skipped["file(s) outside the subfolders"] = len(entries) - len(classes)
    files = [file for folder in classes for file in _entries_of(folder, skipped)]

    def place(number: int) -> str:
        return f"file {files[number].relative_to(root)}"

    def records() -> Iterator[Record]:
        for number, file in enumerate(files):
            if not file.is_file():
                raise Fault(None, f" has {file.relative_to(root)} where a text file must be")
            with file.open("rb", buffering=0) as content:
                yield number, "\n".join(Lines(content, file, encoding)), [file.parent.name]

    return Records(records(), "a folder for each class", skipped, place=place)


def _entries_of(folder: Path, skipped: Counter[str]) -> list[Path]:
    names = sorted(os.listdir(folder))
    visible = [name for name in names if not name.startswith(".") and name not in _CLUTTER]
    skipped["hidden file(s)"] += len(names) - len(visible)
    return [folder / name for name in visible]
