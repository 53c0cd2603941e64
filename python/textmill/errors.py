"""What textmill raises. An unknown word is a KeyError, and file-system errors stay OSError."""


class Error(Exception):
    """The base of textmill's own errors."""


class InputError(Error, ValueError):
    """Bad text or a bad parameter."""


class FormatError(Error, ValueError):
    """A model file that is damaged, or that textmill does not support."""
