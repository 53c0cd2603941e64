"""Training word vectors."""

from textmill.word2vec.fasttext import FastText as FastText
from textmill.word2vec.model import Word2Vec as Word2Vec
