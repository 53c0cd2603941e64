from . import filters as filters, reference as reference, vectorizers as vectorizers, wordnet as wordnet
from ._base.settings import (
    get_memory as get_memory,
    get_threads as get_threads,
    set_memory as set_memory,
    set_progress as set_progress,
    set_threads as set_threads,
)
from ._core import __version__ as __version__
from .analyzer import Analyzer as Analyzer, Span as Span, sentences as sentences, stop_words as stop_words
from .bayes import BernoulliNB as BernoulliNB, ComplementNB as ComplementNB, MultinomialNB as MultinomialNB
from .classify.classifier import Explanation as Explanation, TextClassifier as TextClassifier
from .classify.fasttext import FastTextClassifier as FastTextClassifier
from .cleaning import (
    CleanedCorpus as CleanedCorpus,
    CleaningReport as CleaningReport,
    clean as clean,
    find_duplicates as find_duplicates,
)
from .cluster import on_cluster as on_cluster
from .corpus import Corpus as Corpus, Record as Record, Skipped as Skipped
from .errors import Error as Error, FormatError as FormatError, InputError as InputError
from .explorer import explore as explore
from .language_model import LanguageModel as LanguageModel, WordScore as WordScore
from .loading import load as load
from .ngram import NgramCounts as NgramCounts, ngrams as ngrams
from .search import Hit as Hit, SearchIndex as SearchIndex, Snippet as Snippet, match as match
from .search.beir import BeirSet as BeirSet, SearchScores as SearchScores
from .tokenizer import (
    EncodedBatch as EncodedBatch,
    EncodedShards as EncodedShards,
    StreamDecoder as StreamDecoder,
    Tokenizer as Tokenizer,
)
from .tokenizer.compare import TokenizerStats as TokenizerStats, compare_tokenizers as compare_tokenizers
from .vectorizers import (
    CountVectorizer as CountVectorizer,
    HashingVectorizer as HashingVectorizer,
    TfidfTransformer as TfidfTransformer,
    TfidfVectorizer as TfidfVectorizer,
)
from .vectors import KeyedVectors as KeyedVectors
from .vectors.embedder import TextEmbedder as TextEmbedder
from .word2vec import FastText as FastText, Word2Vec as Word2Vec
