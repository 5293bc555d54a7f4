"""A model as an ONNX graph: `ids` [batch, length], padded with zeros, and `lengths` [batch] to `probabilities`.

A model with a policy has two more outputs, each [batch]: `scope`, and `answered`.
"""

import sys
from typing import Any, cast

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from textcnn.runtime.errors import UserError, require
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import prior_logits
from textcnn.runtime.scope import LOWEST_SCORE, MIN_DISTANCE, MIN_NORM, Gaussians, Prototypes, stride
from textcnn.runtime.settings import CharCNNSettings, TextCNNSettings
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.runtime.weights import LAST_KEY, PAIR_SHIFT, NGramWeights, WordTable

OPSET = 17


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.table = ""  # the word vectors, once the graph has them

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and name its output. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"{operator}_{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def widened(self, value: np.ndarray, to: int = TensorProto.FLOAT) -> str:
        """A constant that is small in the file. A runtime widens it once, as it loads the graph."""
        return self("Cast", value, to=to)

    def output(self, name: str, value: str, kind: int, *shape: int) -> onnx.ValueInfoProto:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if not isinstance(value, np.ndarray) or array.dtype == np.float64:
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(model: SavedModel) -> onnx.ModelProto:
    writers = {"textcnn": _textcnn, "char_cnn": _char_cnn}
    writer = writers.get(model.family.onnx or "")
    if writer is None:
        raise UserError(f"{model.network.name} cannot be exported to ONNX. TextCNN and the char-CNNs can.")
    op = _Graph()
    ids = op("Where", _is_before(op, "ids", 1, "lengths"), "ids", 0)
    features = writer(op, ids, model)
    logits = op("Gemm", features, model.output.weight, model.output.bias, transB=1)
    if model.ngrams:
        logits = op("Add", logits, _ngrams(op, ids, model.ngrams))
    probabilities = op(model.task.link, logits)
    known = _has_known_token(op, ids, Vocabulary(model.words).blanks) if model.priors else None
    if known:
        probabilities = op("Where", known, probabilities, model.priors)
    outputs = [op.output("probabilities", probabilities, TensorProto.FLOAT, len(model.classes))]
    if model.policy:
        scope = _in_scope(op, ids, features, logits, known, model)
        is_sure = op("GreaterOrEqual", _confidence(op, probabilities, model), model.policy.min_probability)
        answered = op("And", is_sure, op("GreaterOrEqual", scope, model.policy.min_scope))
        answered = op("And", answered, known) if known else answered
        outputs.append(op.output("scope", op("Squeeze", scope, [1]), TensorProto.FLOAT))
        outputs.append(op.output("answered", op("Squeeze", answered, [1]), TensorProto.BOOL))

    inputs = [
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "length"]),
        helper.make_tensor_value_info("lengths", TensorProto.INT64, ["batch"]),
    ]
    graph = helper.make_graph(op.nodes, model.network.name, inputs, outputs, op.constants)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="textcnn")


def _is_before(op: _Graph, tensor: str, axis: int, ends: str) -> str:
    """[batch, places along the axis]: whether each is before its text's end."""
    places = op("Range", 0, op("Gather", op("Shape", tensor), axis), 1)
    return op("Less", places, op("Unsqueeze", ends, [1]))


def _has_known_token(op: _Graph, ids: str, blanks: list[int]) -> str:
    """[batch, 1], as `Vocabulary.knows`."""
    for blank in blanks:
        ids = op("Where", op("Equal", ids, blank), 0, ids)
    return op("Greater", op("ReduceSum", op("Pad", ids, [0, 0, 0, 1]), [1]), 0)


def _confidence(op: _Graph, probabilities: str, model: SavedModel) -> str:
    """[batch, 1], as `Predictor.classify`."""
    if model.thresholds is None:
        return op("ReduceMax", probabilities, axes=[1])
    chosen = op("GreaterOrEqual", probabilities, model.thresholds)
    return op("ReduceProd", op("Where", chosen, probabilities, op("Sub", 1.0, probabilities)), axes=[1])


def _in_scope(op: _Graph, ids: str, features: str, logits: str, known: str | None, model: SavedModel) -> str:
    """[batch, 1], as `Predictor.in_scope`."""
    score, scope, priors = op("ReduceMax", logits, axes=[1]), model.scope, prior_logits(model)
    if not scope:
        return score if priors is None else op("Where", known, score, float(priors.max()))
    assert model.table.vectors is not None
    rows = op("Min", op("Pad", ids, [0, 0, 0, 1]), len(scope.idf) - 1)  # The further column is for an empty batch.
    idf = op("Unsqueeze", op("Gather", op.widened(scope.idf), rows), [1])
    vectors = op("Squeeze", op("MatMul", idf, _embed(op, ids, model, 0, 1)), [1])
    log_ratios = op("Where", _is_before(op, rows, 1, "lengths"), op("Gather", op.widened(scope.log_ratios), rows), 0.0)
    lengths = op("Cast", op("Unsqueeze", op("Max", "lengths", 1), [1]), to=TensorProto.FLOAT)
    terms = (
        _prototypes(op, _directions(op, features, model.output.weight.shape[1]), scope.features),
        _gaussians(op, _directions(op, vectors, model.table.vectors.shape[1]), scope.words),
        op("Div", op("ReduceSum", log_ratios, [1]), lengths),
    )
    return op("Where", known, op("Max", op("Sum", score, *terms), LOWEST_SCORE), LOWEST_SCORE)


def _directions(op: _Graph, vectors: str, dim: int) -> str:
    thinned = op("Slice", vectors, [0], [dim], [1], [stride(dim)])
    return op("Div", thinned, op("Max", op("ReduceL2", thinned, axes=[1]), MIN_NORM))


def _prototypes(op: _Graph, directions: str, prototypes: Prototypes) -> str:
    """[batch, 1], as `Prototypes.score`."""
    products = op("Mul", op("MatMul", directions, op.widened(prototypes.centres.T)), 2 * float(prototypes.scale))
    distances = op("ReduceMin", op("Sub", 1 + prototypes.squares, products), axes=[1])
    return op("Mul", op("Log", op("Max", distances, MIN_DISTANCE)), -float(prototypes.weight))


def _gaussians(op: _Graph, directions: str, gaussians: Gaussians) -> str:
    """[batch, 1], as `Gaussians.score`."""
    x = op("Sub", directions, gaussians.mean)
    by_class = op("Add", op("Mul", op("MatMul", x, op.widened(gaussians.linear.T)), gaussians.scale), gaussians.bias)
    products = op("Mul", op("MatMul", x, op.widened(gaussians.quadratic.astype(np.float16))), x)
    return op("Sub", op("ReduceMax", by_class, axes=[1]), op("ReduceSum", products, [1]))


def _embed(op: _Graph, ids: str, model: SavedModel, before: int, after: int) -> str:
    """[batch, length, dim], with zero vectors before and after."""
    table = model.table
    if not op.table:
        op.table = op("Identity", table.to_float(len(model.words)) if table.vectors is None else _decode(op, table))
    vectors = op("Cast", op("Gather", op.table, op("Pad", ids, [0, before, 0, after])), to=TensorProto.FLOAT)
    return vectors if table.scales is None else op("Mul", vectors, table.scales)


def _decode(op: _Graph, table: WordTable) -> Any:
    """[ids, dim], as `WordTable.take`."""
    if table.codes is None or table.codebooks is None:
        return table.vectors
    groups, centres, size = table.codebooks.shape
    rows = op("Add", op.widened(table.codes, TensorProto.INT32), centres * np.arange(groups, dtype=np.int32))
    parts = op("Gather", table.codebooks.reshape(-1, size), rows)
    return op("Concat", table.vectors, op("Reshape", parts, [-1, groups * size]), axis=0)


def _convolve(op: _Graph, x: str, filters: np.ndarray) -> str:
    """[batch, filters, windows], from filters of [width, filters, dim]."""
    return op("Conv", op("Transpose", x, perm=[0, 2, 1]), filters.transpose(1, 2, 0))


def _convolve_rounded(op: _Graph, x: str, filters: np.ndarray, scales: np.ndarray) -> str:
    """The same, with each tap's products rounded as by `Rounding.apply`."""
    terms = []
    for offset, (tap, tap_scales) in enumerate(zip(filters, scales, strict=True)):
        end = offset + 1 - len(filters) or sys.maxsize
        products = op("MatMul", op("Slice", x, [offset], [end], [1]), op.widened(tap.T))
        rounded = op("QuantizeLinear", op("Mul", products, tap_scales), 1.0, np.array(0, np.int8))
        terms.append(op("Cast", rounded, to=TensorProto.FLOAT))
    return op("Transpose", op("Sum", *terms), perm=[0, 2, 1])


def _textcnn(op: _Graph, ids: str, model: SavedModel) -> str:
    settings, rounding = cast(TextCNNSettings, model.network), model.rounding
    require(settings.pooling == "max", "Only a TextCNN with model.pooling=max can be exported.")
    x = _embed(op, ids, model, *settings.zeros)
    maxima, tap = [], 0
    for width, count in settings.regions:
        taps = slice(tap, tap + width * count)
        filters = model.layers["filters"][taps].reshape(width, count, -1)
        if rounding:
            maps = _convolve_rounded(op, x, filters, rounding.scales[taps].reshape(width, count))
        else:
            maps = _convolve(op, x, filters)
        # A short text must not see the windows that only its batch's longest text gives it.
        windows = op("Max", op("Add", "lengths", 2 * settings.zeros[0] - width + 1), 1)
        is_own = _is_before(op, maps, 2, windows)
        own_maps = op("Where", op("Unsqueeze", is_own, [1]), maps, -np.inf)
        maxima.append(op("ReduceMax", own_maps, axes=[2], keepdims=0))
        tap += width * count
    best = op("Add", op("Concat", *maxima, axis=1), op.widened(model.layers["bias"]))
    if rounding:
        best = op("Mul", best, rounding.step)
    if settings.activation in ("cube", "tanh_cube"):
        cube = op("Mul", op("Mul", best, best), best)
        return cube if settings.activation == "cube" else op("Tanh", op("Add", cube, best))
    return op(settings.activation.capitalize(), best)


def _ngrams(op: _Graph, ids: str, weights: NGramWeights) -> str:
    known = weights.keys
    words, before = op("Pad", ids, [0, 0, 0, 1]), op("Pad", ids, [0, 1, 0, 0])
    pairs = op("Add", op("Mul", op("Add", before, 1), 2**PAIR_SHIFT), words)
    is_own = _is_before(op, words, 1, op("Add", "lengths", 1))
    keys = op("Concat", words, op("Where", is_own, pairs, 0), axis=1)  # No n-gram has the key 0.
    # ONNX has no search, so a binary one is written out: `rows` comes to count the known keys below each.
    steps = len(known).bit_length()
    high, low = (op.widened(half, TensorProto.INT64) for half in weights.halves)
    table = op("Pad", op("Add", op("Mul", high, 2**PAIR_SHIFT), low), [0, 2**steps + 1 - len(known)], LAST_KEY)
    rows = op("Mul", keys, 0)
    for step in (2**n for n in reversed(range(steps))):
        is_below = op("Less", op("Gather", table, op("Add", rows, step - 1)), keys)
        rows = op("Where", is_below, op("Add", rows, step), rows)
    rows = op("Where", op("Equal", op("Gather", table, rows), keys), rows, len(known) - 1)
    terms = op("Cast", op("Gather", weights.weight.T, rows), to=TensorProto.FLOAT)
    sums = op("Mul", op("ReduceSum", terms, [1], keepdims=0), weights.scale)
    squares = op("ReduceSumSquare", op("Gather", op.widened(weights.idf), rows), axes=[1])
    return op("Div", sums, op("Sqrt", op("Max", squares, 1.0)))


def _char_cnn(op: _Graph, ids: str, model: SavedModel) -> str:
    settings, weights = cast(CharCNNSettings, model.network), model.layers
    x = op("Slice", _embed(op, ids, model, 0, settings.length), [0], [settings.length], [1])
    x = op("Transpose", x, perm=[0, 2, 1])
    for n, layer in enumerate(settings.layers):
        parameters = weights[f"convolutions.{n}.weight"], weights[f"convolutions.{n}.bias"]
        x = op("Relu", op("Conv", x, *parameters, strides=[layer.stride], pads=layer.zeros))
        if layer.pool > 1:
            x = op("MaxPool", x, kernel_shape=[layer.pool], strides=[layer.pool])
    if settings.global_max:
        x = op("ReduceMax", x, axes=[2], keepdims=0)
    else:
        x = op("Flatten", op("Transpose", x, perm=[0, 2, 1]))
    for n in range(len(settings.dense)):
        x = op("Relu", op("Gemm", x, weights[f"hidden.{n}.weight"], weights[f"hidden.{n}.bias"], transB=1))
    return x
