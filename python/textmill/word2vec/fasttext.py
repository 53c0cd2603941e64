"""Word vectors with character n-grams."""

from typing import Any

from textmill.corpus import Path, inputs
from textmill.errors import InputError
from textmill.vectors import fasttext_file
from textmill.word2vec.model import Word2Vec
from textmill.word2vec.state import sample_of


class FastText(Word2Vec):
    """A Word2Vec whose words are also made of character n-grams, so that `wv` has a vector for any word.

    Args:
        sentences: Strings, which the analyzer splits, or token lists.
        corpus_file: A file with a sentence a line, by default split at whitespace.
        min_n: The shortest n-gram, in characters. A word is taken with `<` before it and `>` after.
        max_n: The longest; 0 for none.
        bucket: N-grams are hashed to this many numbers, as in fastText. Only those in use take memory.
        alpha: The first learning rate. It is below Word2Vec's, since a step moves many words at once.
        epochs: Passes over the corpus.
        **parameters: Word2Vec's. `sample="auto"` goes down to 0.00003.
    """

    _kind = "fasttext"
    # A number's digits say nothing of the thing that it stands for.
    _takes_integers = False

    def __init__(
        self,
        sentences: inputs.TextsOrTokens | None = None,
        corpus_file: Path | None = None,
        *,
        min_n: int = 2,
        max_n: int = 6,
        bucket: int = 2_000_000,
        alpha: float = 0.03,
        epochs: int = 7,
        **parameters: Any,
    ) -> None:
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        super().__init__(sentences, corpus_file, alpha=alpha, epochs=epochs, **parameters)

    def save_fasttext(self, path: Path) -> None:
        """Write a .bin file, from which fastText and gensim give the same vectors for known and unknown words.

        It has a row for every bucket, and no analyzer. A name in .gz is compressed.
        """
        state, parameters = self._state, self.parameters
        if not len(state.wv):
            raise InputError("the model has no vocabulary; train it first")
        loss = fasttext_file.SOFTMAX if parameters["softmax"] else fasttext_file.NEGATIVE_SAMPLING
        training = {
            name: min(parameters[name], 2**31 - 1) for name in ("window", "epochs", "min_count", "negative")
        }
        training |= {
            "loss": loss if state.outputs.size else fasttext_file.HIERARCHICAL_SOFTMAX,
            "model": fasttext_file.SKIP_GRAM if parameters["sg"] else fasttext_file.CBOW,
            "sample": sample_of(parameters, state.vocabulary()),
        }
        outputs = state.outputs if state.outputs.size else state.nodes
        fasttext_file.write(state.wv.snapshot.core, path, training, outputs)
