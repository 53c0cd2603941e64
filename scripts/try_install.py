"""Installs a wheel or a git URL into a new environment outside the checkout, and uses it as a new user would."""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def main(package: str) -> None:
    package = os.path.abspath(package) if os.path.exists(package) else package
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "PYTHONUTF8": "1"
    }
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            programs = Path(folder, "venv", "Scripts" if os.name == "nt" else "bin")
            subprocess.run([programs / program, *arguments], cwd=folder, env=settings, check=True)

        venv.create(Path(folder, "venv"), with_pip=True)
        run("pip", "install", "--quiet", "--no-compile", package)
        pages = {page.name: page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*.md"))}
        Path(folder, "manual.txt").write_text("".join(pages.values()), encoding="utf-8")
        run("textmill", "build", "manual.txt", "-o", "models", "--vocab-size", "1000")
        run("textmill", "explore", "models")
        for page in ("tutorial.md", "recipes.md"):
            examples = re.findall(r"```pycon\n(.*?)```", pages[page], re.DOTALL)
            Path(folder, "examples.txt").write_text("\n".join(examples), encoding="utf-8")
            run("python", "-m", "doctest", "examples.txt")
        run(
            "python", "-c", "import importlib.resources as r; (r.files('textmill') / 'py.typed').read_bytes()"
        )
        print(f"{package}: build, explore, the tutorial and the recipes ran")


if __name__ == "__main__":
    main(sys.argv[1])
