"""Writes the docstrings of the standard library and the installed packages to a file, a paragraph a line."""

import ast
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
MIN_WORDS = 8


def paragraphs(source: Path) -> Iterator[str]:
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, DOCUMENTED):
            for paragraph in re.split(r"\n\s*\n", ast.get_docstring(node) or ""):
                if ">>>" not in paragraph and len(paragraph.split()) >= MIN_WORDS:
                    yield " ".join(re.sub(r"[-=]{3,}", "", paragraph).split())


def main(output: Path) -> None:
    warnings.simplefilter("ignore")
    sources = [
        source
        for root in (Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib")))
        for source in sorted(root.rglob("*.py"))
        if {"test", "tests", "site-packages"}.isdisjoint(source.relative_to(root).parts)
    ]
    distinct = dict.fromkeys(paragraph for source in sources for paragraph in paragraphs(source))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text("\n".join(distinct) + "\n", encoding="utf-8", errors="replace")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
