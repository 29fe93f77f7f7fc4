"""Checks of a stored XGBoost model. XGBoost follows its indices unchecked, even as it loads it."""

import io
from typing import Any

import numpy as np

from hpnet.valuation.indices import splits_are_sound, within

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}


def booster_is_sound(content: bytes) -> bool:
    """Whether a model with one output stays within its own arrays and its input's."""
    try:
        stream = io.BytesIO(content)
        learner = _value(stream, stream.read(1))["learner"]
        return _is_sound(learner, int(learner["learner_model_param"]["num_feature"]))
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError):
        return False


def _is_sound(learner: dict[str, Any], width: int) -> bool:
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        return len(booster["model"]["weights"]) == width + 1
    model = (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]
    trees = model["trees"]
    return (
        [tree["id"] for tree in trees] == list(range(len(trees)))
        and len(booster.get("weight_drop", trees)) == len(trees)
        and not np.any(model["tree_info"])  # The output that each tree adds to.
        and within(np.asarray(model["iteration_indptr"]), 0, len(trees) + 1)
        and all(_tree_is_sound(tree, width) for tree in trees)
    )


def _tree_is_sound(tree: dict[str, Any], width: int) -> bool:
    left, right = tree["left_children"], tree["right_children"]
    return (
        int(tree["tree_param"]["size_leaf_vector"]) <= 1
        and not len(tree["categories_nodes"])
        and not tree["split_type"].any()
        and within(tree["parents"][1:], 0, len(left))
        and splits_are_sound(left != -1, (left, right), tree["split_indices"], width)
    )


def _value(stream: io.BytesIO, marker: bytes) -> Any:
    """The next value in the part of Universal Binary JSON that XGBoost writes."""
    match marker + stream.read(1) if marker == b"[" else marker:
        case b"{":
            pairs = []
            while (marker := stream.read(1)) != b"}":
                pairs.append((_text(stream, marker), _value(stream, stream.read(1))))
            if len(found := dict(pairs)) < len(pairs):
                raise ValueError("XGBoost might read the other of two equal keys")
            return found
        case b"[$":
            kind, _, marker = (stream.read(1) for _ in range(3))
            return _numbers(stream, kind, _length(stream, marker))
        case b"[#":
            return [_value(stream, stream.read(1)) for _ in range(_length(stream, stream.read(1)))]
        case b"S":
            return _text(stream, stream.read(1))
    return _numbers(stream, marker, 1).item()


def _length(stream: io.BytesIO, marker: bytes) -> int:
    if marker != b"L":
        raise ValueError("XGBoost writes every length in eight bytes")
    return int.from_bytes(stream.read(8))


def _text(stream: io.BytesIO, marker: bytes) -> str:
    return stream.read(_length(stream, marker)).decode()


def _numbers(stream: io.BytesIO, marker: bytes, count: int) -> np.ndarray:
    kind = np.dtype(_NUMBERS[marker])
    return np.frombuffer(stream.read(count * kind.itemsize), kind, count)
