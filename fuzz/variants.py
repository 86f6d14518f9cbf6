"""Changes that keep a seed well formed. Most changes to its bytes stop at the first syntax error."""

import json
import re
from random import Random
from typing import Any

TEXTS = [
    "",
    "\x1b[2J\x9b\u202e",
    "a\nb\r",
    "é😀" * 60,
    "*",
    "@user",
    "a.b[0]",
    "0",
    "`# - '\\",
    "{",
    "9999-12-31T23:59:60Z",
]
NUMBERS = [0, -1, 1, 0.5, 2**31, 2**32, 2**63 - 1, -(2**63), 2**64 - 1, 10**40, 1e308, 1e-308]
ODD: list[Any] = [*TEXTS, *NUMBERS, *map(str, NUMBERS), None, True, False, [], {}, [[]], [None], {TEXTS[1]: TEXTS[1]}]
TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|[\w.@-]+')


def places(value: Any) -> list[tuple[Any, Any]]:
    """Every list or map inside, with each of its positions or keys."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def documents(text: str) -> list[Any]:
    for parts in ([text], text.splitlines()):
        try:
            return [json.loads(part) for part in parts]
        except ValueError:
            continue
    return []


def change(root: list[Any], donor: list[Any], rng: Random) -> None:
    if not (all_places := places(root)):
        return
    parent, key = rng.choice(all_places)
    other, other_key = rng.choice(places(donor) or all_places)
    old, copy = parent[key], json.loads(json.dumps(other[other_key]))
    if isinstance(old, str) and old.startswith(("[", "{")) and (inner := documents(old)):
        change(inner, donor, rng)
        parent[key] = json.dumps(inner[0] if inner else None)
    elif (draw := rng.random()) < 0.5:
        parent[key] = json.loads(json.dumps(rng.choice(ODD)))
    elif draw < 0.6:
        parent[key] = copy
    elif draw < 0.75:
        del parent[key]
    elif isinstance(parent, list):
        parent.insert(rng.randrange(len(parent)), json.loads(json.dumps(old)))
    else:
        parent[str(other_key)] = copy


def variant(seed: str, donor: str, rng: Random) -> str:
    """With a few values changed, some of them for the donor's."""
    root, donors = documents(seed), documents(donor)
    for _ in range(rng.choice([1, 1, 2, 4, 12] if root else [1, 1, 2])):
        if root:
            change(root, donors, rng)
            seed = "\n".join(json.dumps(document, separators=(",", ":")) for document in root)
        elif tokens := list(TOKEN.finditer(seed)):
            old = rng.choice(tokens)
            new = json.dumps(rng.choice(ODD)) if rng.random() < 0.6 else rng.choice(TOKEN.findall(donor) or [""])
            seed = seed[: old.start()] + new + seed[old.end() :]
    return seed
