"""Writes seeds and a dictionary for a JSON fuzzer, from docs/, etc/ and the schemas.

discover | json_seeds.py requests|ensembles CORPUS DICTIONARY
"""

import json
import random
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = "".join(
    path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
)
SAMPLES_PER_SCHEMA = 40

# The quarks and terms of requests.c's ensemble, and the chain's own fields.
NAMES = ["light", "pair", "strange", "gauge", "light.logdet", "pair.1", "links", "momentum"]
# What lies at the edge of JSON, of UTF-8 and of the types of numbers.
EDGES = (
    r"""true false null [] {} -0 -0.0 1e999 1e-320 1e308 2147483646 2147483648 9007199254740993
    18446744073709551615 \u0000 \ud83d\ude00 \ud800 \n \" é 😀""".split()
    + ["\ufeff"]
)


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)


def sample(schema, share):
    """A value that fits `schema`, with about that share of the optional keys."""
    if "oneOf" in schema:
        return sample(random.choice(schema["oneOf"]), share)
    if "enum" in schema:
        return random.choice(schema["enum"])
    kind = schema["type"]
    if kind == "object":
        return {
            key: sample(member, share)
            for key, member in schema["properties"].items()
            if key in schema["required"] or random.random() < share
        }
    if kind == "array":
        count = min(max(schema["minItems"], random.randint(1, 2)), schema["maxItems"])
        return [sample(schema["items"], share) for _ in range(int(count))]
    if kind == "string":
        return random.choice(random.choice([NAMES, "abcdxyz"]))
    if kind == "boolean":
        return random.random() < 0.5
    if kind == "number":
        return random.choice([0.1, 0.5])
    return int(min(max(schema.get("minimum", 0), 2), schema.get("maximum", 2)))


def samples(schema):
    return [sample(schema, i / SAMPLES_PER_SCHEMA) for i in range(SAMPLES_PER_SCHEMA)]


def requests(document):
    lines = "".join(blocks("jsonl")).splitlines()
    yield from lines
    yield f"[{','.join(lines[:4])}]"
    # The schema of `settings` is open: it is any part of an ensemble file.
    settings = {**document["components"]["schemas"]["ensemble"], "required": []}
    for method in document["methods"]:
        keys = {key["name"]: key["schema"] for key in method["params"]}
        schema = {
            "type": "object",
            "properties": {**keys, "settings": settings} if "settings" in keys else keys,
            "required": [key["name"] for key in method["params"] if key.get("required")],
        }
        for params in samples(schema):
            yield json.dumps(
                {"jsonrpc": "2.0", "id": 1, "method": method["name"], "params": params}
            )


def ensembles(document):
    files = blocks("json") + [path.read_text() for path in sorted(ROOT.glob("etc/*.json"))]
    yield from files
    # Few samples as a whole obey the rules among keys, so each key goes into a file that does.
    for changes in samples(document["components"]["schemas"]["ensemble"]):
        for key, value in changes.items():
            yield json.dumps({**json.loads(random.choice(files)), key: value})


def words(value):
    """The names of methods and keys, and the choices, anywhere in an OpenRPC document."""
    if isinstance(value, dict):
        yield from value.get("properties", [])
        yield from value.get("enum", [])
        if isinstance(value.get("name"), str):
            yield value["name"]
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from words(member)


target, corpus, dictionary = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
random.seed(0)
document = json.load(sys.stdin)
corpus.mkdir(exist_ok=True)
seeds = {"requests": requests, "ensembles": ensembles}[target](document)
for index, seed in enumerate(sorted(set(seeds))):
    (corpus / f"seed-{index}").write_text(seed)

known = words(document if target == "requests" else document["components"])
entries = {json.dumps(word) for word in [*known, *NAMES]} | set(EDGES)
escaped = ("".join(f"\\x{byte:02x}" for byte in entry.encode()) for entry in sorted(entries))
dictionary.write_text("".join(f'"{entry}"\n' for entry in escaped))
