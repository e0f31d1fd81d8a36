import json

import pytest

from decalage.errors import UserError
from decalage.glossaries import read_glossary

TERMS = [{"source": "Roger Stone"}, {"source": "mug, large", "de": "Maßkrug"}]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "glossary").write_bytes(text.encode(encoding))
        return read_glossary(tmp_path / "glossary")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('source,de\nRoger Stone\n"mug, large",Maßkrug', "utf-8"),
        ("sep=;\r\nDE-at;Source;\r\n;Roger Stone;\r\n;;\r\nMaßkrug; mug, large ;\r\n", "utf-8-sig"),
        ("Terms\n\nsource\tde\tNotes\nRoger Stone\t\ta name\nmug, large\tMaßkrug\t\n", "utf-16"),
        (json.dumps(TERMS, indent=2), "utf-8"),
        (json.dumps({"glossary": ["Roger Stone", {**TERMS[1], "fr": None}, TERMS[0]]}), "utf-8"),
    ],
)
def test_a_glossary_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding) == TERMS


def test_a_single_column_may_hold_commas(read):
    assert read("source\nmug, large\n") == [{"source": "mug, large"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("curve,Kurve", "needs a header of source"),
        ("source,German\ncurve,Kurve", "line 1: the heading 'german'"),
        ("source,de,de-AT\ncurve,Kurve,Bogen", "each once"),
        ("source,de\nmug, large,Maßkrug", "line 2: a cell has no heading"),
        ('source,de\nmug,"Krug\ncurve,Kurve', "is not closed"),
        ("source,de\n\n,Kurve", "line 3: a term needs a word"),
        ("source,de\ncurve,Kurve\ncurve,Bogen", "line 3: 'curve' has two de forms"),
        ('[{"source": "a"}, {"source": 1}]', "term 2: source"),
        ('{"curve": "Kurve"}', "should hold a list"),
        ("source\n" + "\n".join(f"term{i}" for i in range(2001)), "at most 2000 terms"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubtful_glossary_is_refused_with_its_place(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)
