"""Filters for `clean`."""

from textmill.filters.base import Filter as Filter, Verdicts as Verdicts
from textmill.filters.functions import Function as Function
from textmill.filters.gopher import Gopher as Gopher
from textmill.filters.models import Label as Label, Perplexity as Perplexity
from textmill.filters.overlap import Overlap as Overlap
