from collections import Counter
from itertools import accumulate

import pytest
import textmill as tm


@pytest.mark.parametrize("name", ["en", "multi"])
def test_the_counts_of_a_counter_on_the_first_30_megabytes(lines_of, name):
    lines = lines_of(name)
    lines = [
        line
        for line, size in zip(lines, accumulate(len(line.encode()) for line in lines), strict=True)
        if size <= 30e6
    ]
    counts = tm.NgramCounts.count(lines, 3, analyzer=tm.Analyzer.whitespace())
    for n in (1, 2, 3):
        expected = Counter()
        for words in map(str.split, lines):
            expected.update(zip(*(words[start:] for start in range(n)), strict=False))
        assert dict(counts.most_common(n=n)) == expected
