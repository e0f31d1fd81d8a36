import pytest
from pydantic import ValidationError

from decalage.protocol.glossary import Finder, translations_of
from decalage.protocol.messages import Configure, End, Hypothesis
from decalage.segmenter.local import LocalSession, final_texts
from harness import finals, finish, say

GLOSSARY = [{"source": "Roger Stone"}, {"source": "curve", "de": "Biegung"}, {"source": "gRPC"}]


def test_terms_get_their_spelling_and_are_never_cut(catalogue):
    session = LocalSession(catalogue.load, "en", ["de"])
    session.send(Configure(glossary=[*GLOSSARY, {"source": "thank you So Much fund"}]))
    said = "grpc is what roger stone's team uses we love the thank you so much fund"
    text = " ".join(final_texts(session.send(Hypothesis(final=said)) + session.send(End())))
    assert text.startswith("gRPC is what Roger Stone's team")
    assert "thank you So Much fund" in text


def test_a_glossary_holds_from_the_next_sentence_on(catalogue):
    session = LocalSession(catalogue.load, "en", ["de"])
    outputs = session.send(Hypothesis(final="We saw it. And the GRPC"))
    outputs += session.send(Configure(glossary=GLOSSARY))
    outputs += session.send(Hypothesis(final="curve fell. The GRPC Curve rose."))
    outputs += session.send(End())
    segments = [s for _, output in outputs for s in output.segments if s.sentence.final]
    assert [(s.sentence.text, len(s.terms)) for s in segments[1:]] == [
        ("And the GRPC curve fell.", 0),
        ("The gRPC curve rose.", 2),
    ]


def test_terms_are_whole_words_and_only_names_bind_every_language():
    finder = Finder([*GLOSSARY, {"source": "北京", "de": "Peking"}])
    assert finder.find("Curves and Roger Stones") == []
    assert finder.respelt("Curve one, by ROGER STONE.") == "Curve one, by Roger Stone."
    terms = finder.find("我在北京见了 roger stone, the curve.")
    assert translations_of(terms, "fr") == {"Roger Stone": "Roger Stone"}
    assert list(translations_of(terms, "de").values()) == ["Roger Stone", "Biegung", "Peking"]


@pytest.mark.parametrize(
    ("term", "fault"), [({"de": "x"}, "needs a word"), ({"source": "x", "notes!": "y"}, "neither")]
)
def test_a_faulty_term_is_named(term, fault):
    with pytest.raises(ValidationError, match=fault):
        Configure(glossary=[term])


def test_a_sessions_glossary_reaches_its_captions(server):
    with server.speak("glossary", "target=de&target=fr") as socket:
        say(socket, type="configure", glossary=GLOSSARY)
        say(socket, final="then roger stone looked at the curve")
        events = finish(socket)
    english, german, french = (finals(events, key)[0]["text"] for key in ("en", "de", "fr"))
    assert all("Roger Stone" in text for text in (english, german, french))
    assert ("Biegung" in german, "courbe" in french) == (True, True)
