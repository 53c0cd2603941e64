"""Hooks for MkDocs: the pages that are not in docs/, and the API reference, which lists `textmill`'s public names."""

import re
from collections import defaultdict
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
OUTER_PAGES = {"index.md": "README.md", "ARCHITECTURE.md": "ARCHITECTURE.md", "CHANGELOG.md": "CHANGELOG.md"}
TWINS = "python/textmill/reference"
# A public name is on the page of the area that defines it.
AREAS = {
    "Texts and words": ["corpus", "analyzer"],
    "Cleaning": ["cleaning", "filters"],
    "Tokenizers": ["tokenizer"],
    "Vectorizers": ["vectorizers"],
    "Search": ["search"],
    "Classifiers": ["classify", "bayes"],
    "Language models": ["ngram", "language_model"],
    "Word vectors": ["word2vec", "vectors"],
    "Running": ["loading", "_base", "cluster", "explorer", "errors"],
}


class FencedExamples(griffe.Extension):
    """Docstrings have their examples as doctests, which Markdown would take for quotations."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", obj.docstring.value)


def public_names():
    """By the title of their page, the paths at which they are defined."""
    titles = {area: title for title, areas in AREAS.items() for area in areas}
    pages = defaultdict(list)
    package = griffe.load("textmill", search_paths=[ROOT / "python"], allow_inspection=False)
    for module in (package, package["filters"]):
        for name, member in module.members.items():
            is_listed = (
                member.is_alias and not name.startswith("_") and member.target_path.startswith("textmill.")
            )
            if is_listed and not member.is_module and "._core." not in member.canonical_path:
                pages[titles[member.canonical_path.split(".")[1]]].append(member.canonical_path)
    return pages


def reference_page(title):
    return f"api/{title.lower().replace(' ', '-')}.md"


def on_config(config):
    config.nav.insert(-1, {"API reference": list(map(reference_page, AREAS))})


def on_files(files, config):
    for page, source in OUTER_PAGES.items():
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))
    for twin in sorted((ROOT / TWINS).glob("[a-z]*.py")):
        text = f"# textmill.reference.{twin.stem}\n\n```python\n{twin.read_text(encoding='utf-8')}```\n"
        files.append(File.generated(config, f"twins/{twin.stem}.md", content=text))
    for title, paths in public_names().items():
        text = f"# {title}\n\n" + "".join(f"::: {path}\n\n" for path in paths)
        files.append(File.generated(config, reference_page(title), content=text))


def on_page_markdown(markdown, **_):
    # On the site, the outer pages are beside the others, and the twins are pages too.
    return re.sub(rf"\]\(\.\./{TWINS}/(\w+)\.py\)", r"](twins/\1.md)", markdown).replace("](../", "](")
