"""Documents in files and in memory, as the core reads them."""

from textmill.corpus.corpus import Corpus as Corpus
from textmill.corpus.files import Path as Path
from textmill.corpus.records import Record as Record, Skipped as Skipped
from textmill.corpus.split import model_file as model_file
