"""Training word vectors."""

from textmill.word2vec.model import Word2Vec as Word2Vec
