"""Language, Gopher and near-duplicates on a part of crawl.py's crawl, beside datatrove's same steps.

    python benches/crawl_datatrove.py SCRATCH lid.176.ftz [MORE.jsonl ...]

It needs `pip install "datatrove[processing]" spacy orjson zstandard`. Both sides read gzipped JSON Lines, write
the same, and have two cores. Gopher's verdicts are also compared on the texts of any more files.
"""

import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import textmill as tm
from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup
from datatrove.pipeline.dedup.minhash import MinhashConfig
from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter, LanguageFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

SHARDS, CORES = 12, 2


def ours(part, output, languages):
    english = tm.filters.Label(tm.FastTextClassifier.load(languages), "en", min_probability=0.65)
    tm.clean(tm.Corpus(part, "text"), f"{output}/", dedup=0.8, filters=[english, tm.filters.Gopher()])


class LocalLanguageFilter(LanguageFilter):
    """It would download the large model."""

    def __init__(self, path):
        super().__init__(languages=["en"])
        self.path = str(path)

    def run(self, *arguments, **options):
        import fasttext

        self.model._model = fasttext.load_model(self.path)
        return super().run(*arguments, **options)


def theirs(part, output, languages):
    work, config = output.with_name("datatrove-work"), MinhashConfig()
    filtered, signatures, buckets, removed = (str(work / name) for name in "fsbr")
    filters = [LocalLanguageFilter(languages), GopherRepetitionFilter(), GopherQualityFilter()]
    signing = dedup.MinhashDedupSignature(signatures, config)
    stages = [
        (CORES, [JsonlReader(str(part)), *filters, JsonlWriter(filtered), signing]),
        (config.num_buckets, [dedup.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [dedup.MinhashDedupCluster(buckets, removed, config)]),
        (CORES, [JsonlReader(filtered), dedup.MinhashDedupFilter(removed), JsonlWriter(str(output))]),
    ]
    for number, (tasks, steps) in enumerate(stages):
        logs = str(work / f"logs-{number}")
        LocalPipelineExecutor(steps, tasks, CORES, logging_dir=logs, start_method="fork").run()


def compare_gophers(title, texts):
    quality, repetition = GopherQualityFilter(), GopherRepetitionFilter()
    differences = Counter()
    for text, our_rule in zip(texts, tm.filters.Gopher()(texts).details, strict=True):
        verdicts = (each.filter(Document(text, "")) for each in (quality, repetition))
        their_rule = next((verdict[1] for verdict in verdicts if verdict is not True), None)
        if (our_rule is None) != (their_rule is None):
            differences[f"only ours: {our_rule}" if our_rule else f"only theirs: {their_rule}"] += 1
    print(
        f"{title}: {1 - differences.total() / len(texts):.2%} of {len(texts)} agree; {differences.most_common()}"
    )


def main(scratch, languages, *other_corpora):
    folder = scratch / "beside-datatrove"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "part").mkdir(parents=True)
    for path in sorted((scratch / "crawl").glob("*.gz"))[:SHARDS]:
        shutil.copy(path, folder / "part")
    tm.set_threads(CORES)
    seconds, kept = {}, {}
    for side in (ours, theirs):
        start = time.perf_counter()
        side(folder / "part", folder / side.__name__, languages)
        seconds[side] = time.perf_counter() - start
        kept[side] = set(tm.Corpus(folder / side.__name__, "text", id_field="id").ids())
        print(f"{side.__name__}: {seconds[side]:.2f} s, {len(kept[side])} kept")
    print(f"{seconds[theirs] / seconds[ours]:.0f}x; both keep {len(kept[ours] & kept[theirs])}")
    texts = list(tm.Corpus(folder / "part", "text"))[:4000]
    labels = tm.FastTextClassifier.load(languages).predict(texts)
    compare_gophers(
        "the crawl's English", [text for text, label in zip(texts, labels, strict=True) if label == "en"]
    )
    for path in other_corpora:
        compare_gophers(path.name, list(tm.Corpus(path, "text"))[::5])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
