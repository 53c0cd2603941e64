"""How each kind of model's default analyzer differs from `Analyzer()`."""

from typing import Any

# scikit-learn's pattern has no words of one letter.
FOR_VECTORIZERS: dict[str, Any] = {"min_length": 2}
# Generated text needs its capitals and its punctuation.
FOR_NGRAMS: dict[str, Any] = {"lowercase": False, "punctuation": True, "fold_apostrophes": True}
# Tokens count as they are given, so a text must keep the apostrophes that they have.
FOR_NGRAMS_OF_TOKENS: dict[str, Any] = FOR_NGRAMS | {"fold_apostrophes": False}
# A query is seldom spelled quite as the document is. Folding implies the other two, which stay if it is turned off.
FOR_SEARCH: dict[str, Any] = {"fold": True, "normalize": "nfkc", "compounds": True}
