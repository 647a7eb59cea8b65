import html
import random

from markdown_it import MarkdownIt

from prefect_synth.tasks.runtime.page import markdown_text


def test_any_words_stay_text_in_a_table_cell():
    pieces = [*"\\`*_[]()<>&|~#!+$:\"' aé", "<b>", "&amp;", "**", "[a](b)"]
    reader, rng = MarkdownIt("js-default", {"html": True}), random.Random(0)
    for _ in range(300):
        words = f"x{''.join(rng.choices(pieces, k=8))}x"
        written = markdown_text(words)
        cell = reader.render(f"| h |\n|---|\n| {written} |").partition("<td>")[2].split("</td>")[0]
        assert "<" not in cell
        assert html.unescape(cell) == words
        assert "&#" not in written
    assert markdown_text("two\nlines") == "two lines"
