"""Cleaning a corpus, and finding its duplicates."""

from textmill.cleaning.duplicates import find_duplicates as find_duplicates
from textmill.cleaning.run import (
    CleanedCorpus as CleanedCorpus,
    CleaningReport as CleaningReport,
    clean as clean,
)
