"""Malformed and hostile requests neither crash nor hang the daemon, nor change its chain."""

import collections
import contextlib
import copy
import json
import os
import random
import select
import time

import pytest
from harness import (
    CANCELLED,
    INVALID_PARAMS,
    INVALID_REQUEST,
    NUMERICAL,
    PARSE_ERROR,
    SYSTEM,
    TIMEOUT,
    UNKNOWN_METHOD,
    WRONG_STATE,
    Client,
    request,
    stored_chain,
    two_flavour,
    wait_for,
)

REQUESTS = 10_000
ENSEMBLE = two_flavour(lattice=[2, 2, 2, 4], save={"every": 1})
BEGUN = 2
CODES = {PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS}
CODES |= {WRONG_STATE, NUMERICAL, SYSTEM, CANCELLED}

SETTINGS = {
    "name": "test",
    "warmup": 0,
    "trajectory": {
        "length": 0.1,
        "group_smeared": True,
        "levels": [{"integrator": "omf2", "steps": 2, "terms": ["gauge", "light"]}],
    },
    "quarks": [
        {
            "name": "light",
            "solver": "bicgstab",
            "max_iterations": 500,
            "hasenbusch": [0.5],
            "chronological": 2,
        }
    ],
    "tolerance": {"force": 1e-9, "action": 1e-12},
    "save": {"every": 0, "format": "nersc", "precision": 64},
}
STOUT = {"steps": 1, "rho": 0.1}
CLOVER = {"kappa": 0.1, "csw": 1.0, "max_iterations": 200}
SMEARED = {**CLOVER, "flavours": 1, "stout": STOUT, "solver": "bicgstab"}
MOBIUS = {"kind": "mobius", "mass": 0.5, "ls": 2, "m5": 1.8, "b": 1.5, "c": 0.5}
POINT = {"point": {"site": [0, 1, 0, 1], "spin": 1, "colour": 2}}
XYW = {"x": ["x"], "y": ["y"], "w": ["w"]}

# These valid parameters are mutated. Methods that are not listed need none.
VALID = {
    "history": {"from": 1, "to": 2},
    "measurements": {"from": 1, "to": 2},
    "subscribe": {"topics": ["force", "job"]},
    "job.status": {"job": 1},
    "job.wait": {"job": 1},
    "job.cancel": {"job": 1},
    "hmc.run": {"until": 1},
    "hmc.configure": {"settings": SETTINGS},
    "hmc.replay": {"trajectory": 1, "settings": SETTINGS},
    "hmc.tune": {"trials": 1},
    "md.kick": {"dt": 0.01, "terms": ["gauge", "light.0"]},
    "md.drift": {"dt": 0.01},
    "md.end": {"decision": "discard"},
    "gauge.load": {"file": "run/configs/test.1.nersc", "into": "g"},
    "gauge.save": {"file": "copy", "format": "ildg", "precision": 32, "lfn": "l"},
    "measure.gauge": {"stout": STOUT},
    "measure.flow": {"eps": 0.05, "steps": 2, "traceless": False},
    "measure.logdet": {"quark": SMEARED},
    "measure.sign": {"quark": SMEARED},
    "measure.spectrum": {"quark": SMEARED, "tolerance": 1e-2},
    "measure.pion": {"quark": CLOVER, "site": [1, 0, 1, 3], "tolerance": 1e-3},
    "measure.condensate": {"quark": {**CLOVER, "mu": 0.3, "epsbar": 0.2}, "sources": 1},
    "measure.reweighting": {
        "quark": {**CLOVER, "regulator": {"kind": 2, "rho": 0.1}},
        "sources": 1,
    },
    "field.create": {"name": "new", "quark": MOBIUS, "parity": "even", "fill": POINT},
    "field.load": {"name": "new", "file": "x.npy"},
    "field.save": {"name": "x", "file": "x.npy"},
    "field.dot": {"a": "x", "b": "y"},
    "field.free": {"name": "new"},
    "force.compute": {"term": "gauge", "into": "f"},
    "force.apply_u": {"force": "f"},
    "momentum.set": {"from": "f"},
    "momentum.update": {"force": "f", "coeff": 0.01, "label": "mine"},
    "clover.sigma_trace": {"quark": "light", "parity": "odd", "coeff": 2.0, "into": "t"},
    "operator.apply": {"op": "eofa_action", "quark": MOBIUS, "in": "x", "out": "y", "m2": 0.9},
    "solve": {
        "quark": CLOVER,
        "in": "even",
        "out": ["s", "s2"],
        "shifts": [0.1, 2],
        "tolerance": 1e-3,
        "solver": "auto",
    },
    "blas.caxpy": {"a": [[[0.5, 1]]], "x": ["x"], "y": ["y"], "triangular": "upper"},
    "blas.caxpyz": {"a": [[0.5]], **XYW},
    "blas.axpy_bzpcx": {"a": [0.5], "b": [0.5], "c": [0.5], **XYW},
    "blas.caxpy_bxpz": {"a": [0.5], "b": [0.5], "x": ["x"], "y": "y", "z": "w"},
    "blas.dot": {"x": ["x", "w"], "y": ["y"]},
    "multigrid.setup": {"quark": CLOVER, "vectors": 2, "block": [1, 1, 1, 2], "coarse_block": 1},
    "multigrid.restrict": {"in": "x", "out": "coarse"},
    "multigrid.prolong": {"in": "coarse", "out": "y"},
    "multigrid.apply": {"in": "coarse", "out": "new"},
}
FIELDS = {name: {} for name in "xyw"} | {"even": {"parity": "even"}, "f": {"kind": "matrix"}}

# These names are reserved for the run directory, though the files do not exist yet.
FUTURE_FILES = ["superseded.jsonl", "checkpoint.json.new", "jobs.jsonl.new", "spikes"]
FUTURE_FILES += ["checkpoints/links.3.nersc", "configs/test.3.nersc", "spikes/before.3.nersc"]
NUMBERS = [0, -0.0, 1, -1, 2, 3, 0.5, 48, 64, 1023, 10**9, 1e-300, 5e-324, 1e150, 1.7e308, -1.7e308]
NUMBERS += [sign * 2**n + d for n in (31, 32, 53, 63, 64) for d in (-1, 0) for sign in (1, -1)]
NUMBERS += [10**400, float("inf"), float("nan")]
STRINGS = ["", " ", ".", "a/b", "%s%n%s", "\n", "\t\x1b[2J", "\0", "\ud800", "é" * 128, "💥" * 65]
STRINGS += ['"\\', "1", "x" * 63, "x" * 64, "x" * 256, "x" * 257, "x" * 5000]
STRINGS += ["links", "momentum", "gauge", "light", "light.logdet", *FIELDS, "g", "t", "s"]
STRINGS += ["run", "run/history.jsonl", "run/checkpoint.json", "run/hmcd.sock", "run/hmcd.lock"]
OTHERS = [None, True, False, [], {}, [[]], [None], {"": {}}, CLOVER, MOBIUS, ENSEMBLE]
BYTES = [b"\0", b"\xff", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\r"]
BYTES += [b"\\u", b"\\u0000", b"e999", b"\xef\xbb\xbf", b"", *(bytes([c]) for c in b'{}[]",:\\-.0')]


def walk(value):
    """Yields each (container, key) in a JSON value."""
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from walk(value[key])


def parse(line):
    """Returns the requests that a lenient reader could see in a line."""
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    return [m for m in (value if isinstance(value, list) else [value]) if isinstance(m, dict)]


class Mutator:
    def __init__(self, document):
        self.draw = random.Random(1)
        self.params = {m["name"]: [p["name"] for p in m["params"]] for m in document["methods"]}
        self.words, self.keys = [], []
        for parent, key in walk(document):
            if key in ("enum", "properties"):
                (self.words if key == "enum" else self.keys).extend(parent[key])

    def value(self, old=None):
        """Draws a new value, mostly of the old type, since that gets past the first checks."""
        pools = [NUMBERS, STRINGS, self.words, OTHERS]
        if self.draw.random() < 0.7 and isinstance(old, (str, int, float)):
            pools = [STRINGS, self.words] if isinstance(old, str) else [NUMBERS]
        return copy.deepcopy(self.draw.choice(self.draw.choice(pools)))

    def message(self):
        draw = self.draw
        method = draw.choice([*self.params, *["hmc.configure"] * 2])
        params = copy.deepcopy(VALID.get(method, {}))
        message = {**request(method), "params": params}
        if "key" in self.params[method] and draw.random() < 0.1:
            params.update({"key": self.value("key"), "async": draw.random() < 0.5})
        for _ in range(draw.choice([1, 1, 1, 2, 3])):
            places = list(walk(params if draw.random() < 0.95 else message))
            how = draw.random()
            if not places or how < 0.1:
                params[draw.choice(self.params[method] or self.keys)] = self.value()
                continue
            parent, key = draw.choice(places)
            if how < 0.75:
                parent[key] = self.value(parent[key])
            elif how < 0.85:
                del parent[key]
            elif how < 0.9 and isinstance(parent, dict):
                parent[draw.choice(draw.choice([self.keys, STRINGS]))] = self.value()
            elif isinstance(parent, list) and len(parent) < 9 and len(places) < 99:
                parent *= draw.choice([2, 9, 64, 65, 1000])
            else:
                for _ in range(draw.choice([1, 29, 30, 31, 100])):
                    parent[key] = draw.choice([[parent[key]], {"a": parent[key]}])
        return message

    def line(self):
        draw = self.draw
        how = draw.random()
        batch = [self.message() for _ in range(draw.randint(0, 5) if how < 0.05 else 1)]
        text = json.dumps(batch if how < 0.05 else batch[0], ensure_ascii=draw.random() < 0.5)
        line = text.replace("Infinity", "1e999").encode(errors="surrogatepass")
        at = draw.randrange(len(line))
        if how > 0.995:
            filler = draw.choice([b" ", b"[", b'{"a":', b"9", b"x", b"\\"])
            size = 2**20 - len(line) + draw.choice([-1, 0, 1, 2**21])
            return line[:at] + filler * (size // len(filler)) + line[at:]
        if how > 0.96:
            return line[: at + 1]
        if how > 0.85:
            return line[:at] + draw.choice(BYTES) + line[at + draw.randint(0, 2) :]
        return line


def is_legitimate(message, folder, scout):
    """Says whether a request might rightly change the chain, stop hmcd or name a file elsewhere."""
    method, params = message.get("method"), message.get("params")
    params = params if isinstance(params, dict) else {}
    if isinstance(file := params.get("file"), str):
        if not os.path.normpath(folder / file).startswith(f"{folder}/"):
            return True
    if method == "hmc.configure":
        # The rules for settings are many, so a second daemon tries them first.
        return "result" in scout.reply(method, settings=params.get("settings"))
    if method == "hmc.run":
        return isinstance(until := params.get("until"), (int, float)) and BEGUN < until <= 2**32
    if method == "md.end":
        return str(params.get("decision", "accept")).lower() in ("accept", "metropolis")
    return method == "shutdown" and not params


def cancel_running(daemon):
    progress = daemon.call("status")["progress"]
    if progress:
        daemon.call("job.cancel", job=progress["job"])
    return progress


def replies_to(daemon, line):
    with daemon.connect() as client:
        client.send(line)
        deadline = time.monotonic() + TIMEOUT
        # A billion steps are a valid request, which must yield to job.cancel.
        while not select.select([client.socket], [], [], 0.1)[0]:
            assert time.monotonic() < deadline, "no answer"
            cancel_running(daemon)
        # A batch may subscribe to its own jobs.
        while "method" in (reply := client.receive()):
            cancel_running(daemon)
    return reply if isinstance(reply, list) else [reply]


def restore_inputs(daemon, open_trajectory):
    """Restores what the valid requests need."""
    requests = [request("md.end", decision="discard"), *[request("md.begin")] * open_trajectory]
    for name, params in FIELDS.items():
        requests.append(request("field.create", name=name, fill={"gaussian": 1}, **params))
    replies_to(daemon, requests)


def assert_goes_on(hmcd, daemon):
    daemon.call("hmc.run", until=BEGUN + 1)
    # The restart reads what all those requests left in jobs.jsonl.
    daemon.kill()
    resumed = hmcd.run(ENSEMBLE, BEGUN + 2)
    assert stored_chain(resumed.dir) == stored_chain(hmcd.run(ENSEMBLE, BEGUN + 2, dir="whole").dir)


@pytest.fixture
def daemon(hmcd):
    daemon = hmcd.serve(ENSEMBLE, ranks=2)
    daemon.call("hmc.run", until=BEGUN, key="begun")
    restore_inputs(daemon, False)
    return daemon


def test_mutated_requests(hmcd, daemon):
    scout = hmcd.serve({**ENSEMBLE, "save": {"every": 0}}, dir="scout")
    scout.call("hmc.run", until=BEGUN)
    document = daemon.call("rpc.discover")
    for method in document["methods"]:
        required = {param["name"] for param in method["params"] if param["required"]}
        assert required <= set(VALID.get(method["name"], {})), f"add {method['name']} to VALID"
    mutator = Mutator(document)
    before = stored_chain(daemon.dir), (daemon.dir / "checkpoint.json").read_text()

    outcomes = collections.Counter()
    for number in range(REQUESTS):
        if number % 100 == 0:
            restore_inputs(daemon, number % 200 == 0)
        while True:
            messages = parse(line := mutator.line())
            if not any(is_legitimate(message, hmcd.folder, scout) for message in messages or []):
                break
        try:
            unanswered = messages and not any("id" in message for message in messages)
            if unanswered or mutator.draw.random() < 0.03:
                with daemon.connect() as client:
                    client.socket.sendall(line + mutator.draw.choice([b"", b"\n", b'\n{"']))
                continue
            replies = replies_to(daemon, line)
            codes = [reply["error"]["code"] if "error" in reply else "result" for reply in replies]
            assert set(codes) <= {"result", *CODES}, replies
            if messages is None:
                assert codes in ([PARSE_ERROR], [INVALID_REQUEST]), replies
            elif codes not in ([PARSE_ERROR], [INVALID_REQUEST]):
                assert len(replies) >= sum("id" in message for message in messages), replies
            outcomes.update(codes)
        except Exception as error:
            raise AssertionError(
                f"request {number}: {line[:2000]}\n{daemon.log[-2000:]}"
            ) from error
    # The test would show little if the first checks refused every mutation.
    assert all(outcomes[kind] for kind in ["result", *CODES - {SYSTEM, CANCELLED}]), outcomes

    restore_inputs(daemon, False)
    wait_for(lambda: not cancel_running(daemon))
    assert (stored_chain(daemon.dir), (daemon.dir / "checkpoint.json").read_text()) == before
    assert_goes_on(hmcd, daemon)


def test_own_files_cannot_be_written(hmcd, daemon):
    def files():
        paths = daemon.dir.rglob("*")
        return {path: (path.stat().st_ino, path.is_file() and path.read_bytes()) for path in paths}

    before = files()
    (hmcd.folder / "alias").symlink_to("run")
    (hmcd.folder / "inner").symlink_to("run/configs")
    writers = {"gauge.save": {}, "field.save": {"name": "x"}}
    for method, params in writers.items():
        for name in {*FUTURE_FILES, *(path.relative_to(daemon.dir) for path in before)}:
            for folder in ["run", daemon.dir, "./run/.//", "run/configs/..", "alias", "inner/.."]:
                daemon.refusal(INVALID_PARAMS, method, file=f"{folder}/{name}", **params)
        for file in ["run", "run/", "inner/test.9.nersc"]:
            daemon.refusal(INVALID_PARAMS, method, file=file, **params)

        # A link may be refused or replaced, but not written through.
        for link in [os.symlink, os.link]:
            for suffix in ["", ".partial"]:
                file = f"{method}-{link.__name__}-{len(suffix)}"
                link(daemon.dir / "history.jsonl", hmcd.folder / (file + suffix))
                daemon.reply(method, file=file, **params)
    assert files() == before
    assert_goes_on(hmcd, daemon)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_another_user_is_refused(daemon, monkeypatch):
    # From inside the folder, the modes of its parents do not matter.
    monkeypatch.chdir(daemon.socket.parent)
    os.chmod(".", 0o755)
    daemon.socket.chmod(0o777)
    os.seteuid(65534)
    try:
        stranger = Client(daemon.socket.name)
    finally:
        os.seteuid(0)
    with stranger, contextlib.suppress(ConnectionError):
        stranger.send([request("hmc.run", until=BEGUN + 1), request("shutdown")])
        assert b'"result"' not in stranger.replies.read()
    status = daemon.call("status")
    assert (status["state"], status["trajectory"]) == ("idle", BEGUN)
