"""How each kind of model's default analyzer differs from `Analyzer()`."""

from typing import Any

# scikit-learn's pattern has no words of one letter.
FOR_VECTORIZERS: dict[str, Any] = {"min_length": 2}
# Generated text needs its capitals and its punctuation.
FOR_NGRAMS: dict[str, Any] = {"lowercase": False, "punctuation": True}
# A query may be a part of a compound, or be typed in another width.
FOR_SEARCH: dict[str, Any] = {"normalize": "nfkc", "compounds": True}
