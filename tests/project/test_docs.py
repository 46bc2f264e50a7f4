"""Each page's Python blocks run, in order, in one namespace and an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# It has the interface of the real one, which would need PyTorch and a download.
STAND_IN_ENCODER = """
from sklearn.feature_extraction.text import HashingVectorizer

class SentenceTransformer:
    def __init__(self, name):
        self.encode = lambda texts: HashingVectorizer(n_features=384).transform(texts).toarray()
"""


def script_of(page):
    """Blank all but the Python blocks, so that a traceback's line numbers are the page's."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [*filter(script_of, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run(page, tmp_path, child_environment):
    strict = (
        "import mmlr_fast, warnings; warnings.simplefilter('error', mmlr_fast.ConvergenceWarning)"
    )
    (tmp_path / "sentence_transformers.py").write_text(STAND_IN_ENCODER)
    run = f"exec(compile({script_of(page)!r}, {str(page)!r}, 'exec'), {{'__name__': '__main__'}})"
    result = subprocess.run(
        [sys.executable, "-c", f"{strict}\n{run}"],
        cwd=tmp_path,
        env={**child_environment, "MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
