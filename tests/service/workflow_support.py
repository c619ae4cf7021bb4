"""What the tests of keys, guards and broken trajectories share."""

import json

from harness import request, wait_for


def await_start(daemon, job):
    wait_for(lambda: daemon.job(job)["state"] == "running")


def block(daemon):
    """Submits a job that takes minutes, and on which nothing depends."""
    slow = {"kind": "mobius", "mass": 0, "ls": 32, "m5": 4, "max_iterations": 10**9}
    return daemon.submit("measure.pion", quark=slow)


def leapfrog_by_fields(dt=0.05, steps=2, term="gauge"):
    """Returns the (method, params) of a whole trajectory."""
    jobs = [("md.begin", {})]
    for step in range(steps + 1):
        coeff = dt if 0 < step < steps else dt / 2
        jobs.append(("force.compute", {"term": term, "into": "f"}))
        jobs.append(("momentum.update", {"force": "f", "coeff": coeff}))
        jobs.append(("md.drift", {"dt": dt}) if step < steps else ("md.end", {}))
    return jobs


def keyed(jobs, prefix):
    return [(method, {**params, "key": f"{prefix}.{i}"}) for i, (method, params) in enumerate(jobs)]


def numbered(jobs):
    numbers = iter(range(1, len(jobs)))
    return [
        (m, params if m in ("md.begin", "force.compute") else {**params, "step": next(numbers)})
        for m, params in jobs
    ]


def pipeline(client, jobs):
    """Sends all at once, a line each, and gives the replies in their order. Bytes go as they are."""
    lines = [
        job if isinstance(job, bytes) else json.dumps(request(job[0], i, **job[1])).encode()
        for i, job in enumerate(jobs)
    ]
    client.send(b"\n".join(lines))
    replies = {reply["id"]: reply for reply in [client.receive() for _ in jobs]}
    return [replies[None if isinstance(job, bytes) else i] for i, job in enumerate(jobs)]


def pipelined(daemon, jobs):
    with daemon.connect() as client:
        return pipeline(client, jobs)


def singly(daemon, jobs):
    """Sends each job on a connection of its own, and goes on after failures."""
    return [daemon.reply(method, **params) for method, params in jobs]


def results(replies):
    assert all("result" in reply for reply in replies), [r for r in replies if "error" in r][:2]
    return [reply["result"] for reply in replies]


def codes(replies):
    return [reply.get("error", {}).get("code") for reply in replies]
