"""The rows of the breadth benchmark. Each area is a module whose `rows(inputs)` yields them."""

AREAS = [
    "tokenizer",
    "offsets",
    "analyzer",
    "vectorizers",
    "bayes",
    "fasttext_models",
    "counts",
    "lm",
    "search",
    "vectors",
    "word2vec",
    "duplicates",
]
