"""Bringing a model file of an earlier format up to the current one."""

from typing import Any

_CLASSES = {"Lesson": "TrainingSales", "Likeness": "Similarity"}
_FIELDS = {"likeness": "similarity", "lesson": "past"}


def from_format_1(packed: Any) -> Any:
    """The manifest's tree under today's names."""
    match packed:
        case {"class": name, "fields": content}:
            content = {_FIELDS.get(key, key): from_format_1(item) for key, item in content.items()}
            if name in ("Comparison", "Neighbourhood"):
                del content["past"]
            if name == "Valuer":
                content["past"] = content["familiarity"]["fields"]["past"]
            return {"class": _CLASSES.get(name, name), "fields": content}
        case {"dict": content}:
            return {"dict": {key: from_format_1(item) for key, item in content.items()}}
        case list():
            return [from_format_1(item) for item in packed]
    return packed
