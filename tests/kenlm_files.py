"""KenLM's probing binary of a small ARPA file, as its build_binary writes it."""

import re
import struct

MASK = 2**64 - 1


def hash_of_word(word):
    """MurmurHash64A"""
    data, factor = word.encode(), 0xC6A4A7935BD1E995

    def mixed(value):
        return (value ^ value >> 47) * factor & MASK

    hash = len(data) * factor & MASK
    for start in range(0, len(data), 8):
        block = int.from_bytes(data[start : start + 8], "little")
        hash = (hash ^ (mixed(block * factor & MASK) if start + 8 <= len(data) else block)) * factor & MASK
    return mixed(hash) ^ mixed(hash) >> 47


def table(entries, count, value_size):
    buckets = [None] * max(count + 1, int(1.5 * count))
    for key, value in entries:
        at = key % len(buckets)
        while buckets[at]:
            at = (at + 1) % len(buckets)
        buckets[at] = struct.pack("<Q", key) + value[:value_size]
    return b"".join(bucket or bytes(8 + value_size) for bucket in buckets)


def probing_binary(arpa):
    """Every suffix must be listed, and `<unk>` must be the first unigram."""
    # KenLM looks for a longer n-gram only where the probability's sign is cleared.
    orders = []
    for section in re.split(r"\\\d+-grams:\n", arpa.partition("\\end\\")[0])[1:]:
        lines = [[*line.split("\t"), "0"] for line in section.strip().split("\n")]
        orders.append(
            {
                tuple(line[1].split(" ")): struct.pack("<2f", abs(float(line[0])), float(line[2]))
                for line in lines
            }
        )
    ids = {word: id for id, (word,) in enumerate(orders[0])}

    def key_of(words):
        key = ids[words[-1]]
        for word in words[-2::-1]:
            key = (key * 8978948897894561157 ^ (1 + ids[word]) * 17894857484156487943) & MASK
        return key

    file = struct.pack(
        "<56s3f3IQ", b"mmap lm http://kheafield.com/code format version 5\n", 0, 1, -0.5, 1, 2**32 - 1, 0, 1
    )
    file += struct.pack(
        f"<Bxxxf3I{len(orders)}Qxxxx2I", len(orders), 1.5, 0, 0, 0, *map(len, orders), 0, len(ids)
    )
    file += table(
        [(hash_of_word(word), struct.pack("<I", id)) for word, id in ids.items() if id], len(ids), 4
    )
    file += b"".join(orders[0].values()) + bytes(8)
    for ngrams in orders[1:]:
        entries = [(key_of(words), weights) for words, weights in ngrams.items()]
        if ngrams is orders[-1]:
            entries = [
                (key, struct.pack("<f", -struct.unpack("<2f", weights)[0])) for key, weights in entries
            ]
        file += table(entries, len(ngrams), len(entries[0][1]))
    return file


def save_probing(model, path):
    model.save_arpa(path)
    path.write_bytes(probing_binary(path.read_text(encoding="utf-8")))
    return path
