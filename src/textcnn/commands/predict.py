"""`textcnn predict`: streams texts in, and labels out."""

from argparse import Namespace
from pathlib import Path

from textcnn.batch.answers import Answerer
from textcnn.batch.predict import predict_file
from textcnn.commands.options import read_options
from textcnn.runtime.errors import require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor


def run(arguments: Namespace) -> None:
    texts, file = arguments.text, arguments.file
    require(bool(texts) != bool(file), "Give the texts in one way: a FILE, - for standard input, or --text.")
    require(arguments.top_k is None or arguments.top_k >= 1, "--top-k must be at least 1.")
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be at least 1.")
    require(0 <= arguments.threshold <= 1, "--threshold is a probability, from 0 to 1.")
    model = Predictor(read_model(arguments.model, arguments.trust_code))
    answerer = Answerer(model, arguments.top_k, arguments.threshold, arguments.explain)
    options = read_options(arguments, model.columns)
    predict_file(answerer, texts or Path(file), arguments.output, options, arguments.jobs)
