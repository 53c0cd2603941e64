"""What the workloads read. Reading it is not timed."""

import csv
import io
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path


def data_folder():
    return Path(__file__).resolve().parents[1] / os.environ.get("TEXTMILL_DATA", "../shared/data")


@dataclass(frozen=True)
class Inputs:
    data: Path
    """The folder of corpora, tokenizers and evaluation sets."""
    corpus: Path | None
    """The user's own text, which stands in for every named corpus."""
    scratch: Path
    """The folder of derived inputs."""
    output: Path
    """The folder for what the timed work writes. It is emptied after each round."""
    threads: int

    def needs(self, name):
        path = self.data / name
        if not path.exists():
            raise Unavailable(f"needs {path}")
        return path

    def made(self, name, write):
        """A file that is made once for all rounds. It gets its name only when it is whole."""
        path, part = self.scratch / name, self.scratch / f"part-{name}"
        if not path.exists():
            write(part)
            part.rename(path)
        return path

    def derived(self, name, make_lines):
        def write(path):
            with open(path, "w", encoding="utf-8", newline="") as file:
                file.writelines(make_lines())

        return self.made(name, write)

    def file(self, name="en"):
        """The corpus as a plain file."""

        def lines():
            from textmill import Corpus

            return (f"{line}\n" for line in Corpus(source))

        source = self.corpus or self.needs(f"corpora/{name}.txt.xz")
        return self.derived(f"{name}.txt", lines)

    def lines(self, name="en", megabytes=None):
        with open(self.file(name), "rb") as file:
            return [line.decode().removesuffix("\n") for line in file.readlines(int((megabytes or -1) * 1e6))]

    def documents(self, name="en"):
        """Strings of 16 lines."""
        with open(self.file(name), "rb") as file:
            return list(iter(lambda: b"".join(file.readline() for _ in range(16)).decode(), ""))

    def records(self, name, format):
        """The corpus with an id and a label for each line, as Python's json and csv modules write them."""

        def written():
            rows = [{"id": id, "text": line, "label": "label"} for id, line in enumerate(self.lines(name))]
            if format == "jsonl":
                return (f"{json.dumps(row)}\n" for row in rows)
            text = io.StringIO()
            writer = csv.DictWriter(text, rows[0])
            writer.writeheader()
            writer.writerows(rows)
            return [text.getvalue()]

        return self.derived(f"{name}.{format}", written)

    def tokenized_file(self, name="en"):
        def tokenized():
            with open(self.file(name), encoding="utf-8") as file:
                yield from (" ".join(re.findall(r"\w+", line.lower())) + "\n" for line in file)

        return self.derived(f"tokenized-{name}.txt", tokenized)


class Unavailable(Exception):
    """The workload cannot run on this machine, and is skipped."""
