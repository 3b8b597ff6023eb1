"""The quick search for words gives what a regular expression would."""

import re

from hypothesis import given
from hypothesis import strategies as st

from harness.prose.markdown import Markdown


# Long texts and words too, as the library searches in blocks of up to 64 bytes.
@given(st.text("abAB é😀\n", max_size=300), st.text("ab \n", min_size=1, max_size=6), st.integers(1, 30))
def test_words_are_found_by_character_in_any_case(text, part, repeats):
    for word in (part, part * repeats):
        document = Markdown(whole := f"{text}{word.upper()}{text}")
        assert document.find(word) == [match.start() for match in re.finditer(re.escape(word), whole, re.I)]
        assert Markdown(text).has("z", word) == (word in text.lower())
