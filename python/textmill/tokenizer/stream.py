"""Decoding a token at a time."""

from collections.abc import Callable

# A character has at most four bytes, and at most every other waiting token has none.
SPANNING_TOKENS = 8


class StreamDecoder:
    """Decodes ids as they are generated. What `step` and `finish` return joins to what `decode` gives."""

    def __init__(
        self,
        decode: Callable[[list[int]], str],
        is_fallback_byte: Callable[[int], bool],
        special_ids: set[int],
    ) -> None:
        self._decode = decode
        self._is_fallback_byte = is_fallback_byte
        self._special_ids = special_ids
        self._after_silence = False
        # A token reads differently at the start of a text, so some emitted tokens are kept as context.
        self._context: list[int] = []
        self._context_text = ""
        self._waiting: list[int] = []
        self._in_byte_run = False

    def step(self, id: int) -> str:
        """The text that this id completes. It is empty while a character is still incomplete."""
        alone = self._decode([id])
        # Of a run of special tokens that decode to nothing, such as padding, only the first can matter.
        was_silent, self._after_silence = self._after_silence, not alone and id in self._special_ids
        if was_silent and self._after_silence:
            return ""
        self._waiting.append(id)
        # A byte that comes later can still spoil the whole run that it is in; a skipped token does not end it.
        self._in_byte_run = self._is_fallback_byte(id) or (self._in_byte_run and not alone)
        if self._in_byte_run:
            return ""
        text = self._decode(self._context + self._waiting)
        if not text.endswith("\ufffd"):
            return self._release(text)
        return self._release_settled(text) if len(self._waiting) >= 2 * SPANNING_TOKENS else ""

    def finish(self) -> str:
        """Whatever is still held back. Call it after the last id."""
        return self._release(self._decode(self._context + self._waiting))

    def _release(self, text: str) -> str:
        new = text[len(self._context_text) :]
        if alone := self._decode(self._waiting):
            self._context, self._context_text = self._waiting, alone
        else:
            self._context, self._context_text = self._context + self._waiting, text
        self._waiting = []
        return new

    def _release_settled(self, text: str) -> str:
        """Of a run of U+FFFD, only the last can still become a character. Holding them all would be quadratic."""
        new = text[len(self._context_text) : -1]
        self._context, self._waiting = self._waiting[-SPANNING_TOKENS:], []
        self._context_text = self._decode(self._context)[:-1]
        return new
