"""How a model and an explanation show at a prompt and in a notebook."""

from xml.etree import ElementTree

import textcnn
from textcnn.runtime.explanation import Explanation, Phrase
from textcnn.runtime.folder import read_model
from textcnn.runtime.model import Policy


def test_a_model_names_its_classes_and_its_policy(stored_model):
    assert "5 classes: 'account', 'billing', " in repr(textcnn.Predictor(read_model(stored_model())))
    careful = stored_model(policy=Policy(0.98, 0.5, 0), thresholds=[0.5] * 5)
    assert "precision of 0.98, 5 labels" in repr(textcnn.Predictor(read_model(careful)))


def test_an_explanation_marks_its_phrases_and_keeps_text_as_text():
    text = "<i>a</i> & <script>b</script> c"
    phrases = [Phrase("<script>b", 11, 20, 2), Phrase("<i>a", 0, 4, 1), Phrase("c", 30, 31, -1)]
    explanation = Explanation(text, "<x>", 2, 0, phrases)
    assert repr(explanation) == "<Explanation of '<x>': '<script>b' +2.00, '<i>a' +1.00>"
    label, shown = ElementTree.fromstring(explanation._repr_html_())
    assert (label.text, "".join(shown.itertext())) == ("<x>", text)
    assert [(mark.tag, mark.text) for mark in shown] == [("mark", "<i>a"), ("mark", "<script>b")]
