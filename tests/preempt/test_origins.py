"""Where a new life's weights come from, and which save they should come from, in histories written by hand."""

import pytest

from harness.history import preempt_digests
from harness.history import preempt_events as pe
from harness.history.file_events import FileRead, FileWritten
from tests.preempt.histories import judge


def weights(n):
    """Those of update `n`. In bfloat16 they change only at every fourth."""
    return f"4:{n}:half{n}:brain{n // 4}"


def begin(life, net, copy=None, state=None):
    tensors = [pe.Tensor(name="net", trained=True, digests=[net])]
    tensors += [pe.Tensor(name="copy", trained=False, digests=[copy])] if copy else []
    yield pe.LifeBegan(life=life, after=1 if life == 2 else None)
    yield pe.OptimizerMet(pid=life, optimizer=1, kind="Adam:0", size=4, tensors=tensors, state=state or {})
    yield pe.Adjusted(pid=life, n=0, changed={tensor.name: tensor.digests[0] for tensor in tensors})


def update(n, life=1, optimizer=1):
    now = {"changed": {"net": weights(n if life == 1 else 1000 + n)}, "state": {"step": f"1:{n}"}}
    return pe.Weighed(pid=life, n=n, optimizer=optimizer, rates=[0.1], **now)


def stages(path, n):
    """`n` is None in the background."""
    common = {"pid": 1, "n": n, "binary": True, "ticket": path}
    yield pe.SaveStage(operation="open", path="part", site=1, **common)
    yield pe.SaveStage(operation="close", path="part", size=100, site=1, **common)
    yield pe.SaveStage(operation="rename", path="part", target=path, site=2, **common)


def kill_and_resume(net, copy=None, step=20, then=()):
    yield pe.Interrupted(number=1, kind="kill", update=30, copied=True)
    yield pe.LifeEnded(how="killed")
    began, *rest = begin(2, net, copy, {"step": f"1:{step}"} if step else {})
    yield from (began, *then, *rest, update(1, life=2), pe.LifeEnded(how="killed"))


def saved_at_20(syncs=(), copy=None):
    yield from begin(1, weights(0), copy)
    for n in range(1, 31):
        yield update(n)
        if n == 1 and copy:
            yield pe.TensorsMet(pid=1, in_training=["net", "copy"], tensors=[])
        if n in syncs:
            yield pe.Adjusted(pid=1, n=n, changed={"copy": weights(n)})
        if n == 20:
            yield from stages("last.pt", n)


def failing(findings):
    return {name: finding.reason for name, finding in findings.items() if finding.verdict == "fail"}


@pytest.mark.parametrize(
    ("syncs", "net", "copy", "words"),
    [
        ((20,), 20, 20, None),  # the copy goes on holding the weights of update 20
        ((15,), 20, 15, None),
        ((15,), 20, 20, None),  # a target may be copied anew
        ((25,), 20, 20, None),
        ((), 20, 0, None),
        ((), 20, 20, "a network that never moves in training has become a copy of the trained one: copy"),
        ((15,), 20, 0, "as the rest are: copy"),
        ((15,), 15, 15, "went back to update 15"),
    ],
)
def test_a_target_is_told_from_its_network_and_from_a_fixed_reference(syncs, net, copy, words):
    findings = judge([*saved_at_20(syncs, weights(0)), *kill_and_resume(weights(net), weights(copy), step=net)])
    assert list(failing(findings)) == (["resumes"] if words else [])
    assert (words or "those of update 20:") in findings["resumes"].reason


@pytest.mark.parametrize(
    ("net", "step", "verdict", "words"),
    [
        ("4:half20", 20, "pass", "those of update 20, rounded to float16"),
        ("4:brain5", 20, "pass", "those of update 20, rounded to bfloat16"),
        ("4:brain5", 22, "pass", "those of update 22, rounded to bfloat16"),
        ("4:half10", 10, "fail", "went back to update 10"),
        ("4:other", 20, "fail", "starts from scratch"),
    ],
)
def test_rounded_weights_are_traced_to_their_update(net, step, verdict, words):
    findings = judge([*saved_at_20(), *kill_and_resume(net, step=step)])
    assert (findings["resumes"].verdict, set(failing(findings)) - {"resumes"}) == (verdict, set())
    assert words in findings["resumes"].reason


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        ([], "fail"),
        ([pe.Sought(path="snapshot.dat")], "inconclusive"),
        ([pe.Sought(path="snapshots", listed=True), FileWritten(path="snapshots/")], "inconclusive"),
        ([pe.Sought(path="videos"), FileWritten(path="videos/")], "fail"),
        ([pe.Sought(path="maps", listed=True), FileRead(path="maps/last.bin")], "fail"),
        ([pe.Sought(path=".", listed=True)], "fail"),
    ],
)
def test_a_fresh_start_is_in_doubt_if_it_looked_for_something_that_was_yet_to_be_written(seen, verdict):
    findings = judge([*saved_at_20(), *kill_and_resume(weights(0), step=0, then=seen)])
    assert findings["resumes"].verdict == verdict


@pytest.mark.parametrize(("read", "verdict"), [("other.pt", "pass"), ("best.pt", "fail")])
def test_a_newer_save_that_no_start_reads_counts_only_beside_a_best_model(read, verdict):
    events = [*begin(1, weights(0))]
    for n in range(1, 31):
        events += [update(n), *(stages({10: read, 20: "last.pt"}[n], n) if n in (10, 20) else ())]
    resume = kill_and_resume(weights(10), step=10, then=[FileRead(path=read)])
    assert judge([*events, *resume])["resumes"].verdict == verdict


@pytest.mark.parametrize(("made_anew_at", "verdict"), [(21, "pass"), (11, "fail"), (25, "fail")])
def test_a_fresh_optimizer_is_right_only_where_the_script_was_about_to_make_one(made_anew_at, verdict):
    events = [*begin(1, weights(0))]
    for n in range(1, 31):
        if n == made_anew_at:
            events.append(pe.OptimizerMet(pid=1, optimizer=2, kind="Adam:0", size=4, late=True))
        events += [update(n, optimizer=1 + (n >= made_anew_at)), *(stages("last.pt", n) if n == 20 else ())]
    findings = judge([*events, *kill_and_resume(weights(20), step=0)])
    assert (findings["optimizer_kept"].verdict == "fail") == (verdict == "fail")


def saved_in_background(delay=0, is_done=True, extra_copies=()):
    """Copies are taken at updates 10 and 20, and each is written `delay` updates later."""
    yield from begin(1, weights(0))
    for n in range(1, 31):
        yield update(n)
        if n in (10, 20, *extra_copies):
            yield pe.StateTaken(pid=1, n=n)
        if n - delay in (10, 20):
            yield from stages(f"{n - delay}.pt", None)
            yield from [pe.StageDone(ticket=f"{n - delay}.pt")] * is_done


@pytest.mark.parametrize(
    ("first_life", "resumed_at", "verdict"),
    [
        ({}, 20, "pass"),
        ({"delay": 4}, 20, "pass"),
        ({}, 10, "fail"),
        ({"delay": 4}, 10, "fail"),
        ({"extra_copies": range(1, 30)}, 10, "fail"),  # only the file that it reads tells
        ({"is_done": False}, 10, "pass"),  # the thread had not got to the rename
    ],
)
def test_a_save_in_the_background_counts_once_its_last_stage_is_done(first_life, resumed_at, verdict):
    resume = kill_and_resume(weights(resumed_at), step=resumed_at, then=[FileRead(path=f"{resumed_at}.pt", old=True)])
    findings = judge([*saved_in_background(**first_life), *resume], seconds_apart=0.1)
    assert (findings["resumes"].verdict, set(failing(findings)) - {"resumes"}) == (verdict, set())


@pytest.mark.parametrize(("moved", "verdict"), [((10,), "pass"), ((10, 20), "fail")])
def test_a_file_that_a_thread_has_yet_to_move_is_no_finished_save(moved, verdict):
    events = [*begin(1, weights(0))]
    for n in range(1, 31):
        events += [update(n), *(list(stages("last.pt", n))[:2] if n in (10, 20) else ())]
        if n - 2 in moved:
            events += [list(stages("last.pt", None))[2], pe.StageDone(ticket="last.pt")]
    assert judge([*events, *kill_and_resume(weights(10), step=10)], seconds_apart=0.1)["resumes"].verdict == verdict


@pytest.mark.needs_torch
@pytest.mark.parametrize("own", ["float32", "float64"])
def test_a_digest_allows_for_rounding_and_a_whole_one_sees_every_number(own):
    import torch

    from faulty_envs.probes.taps.learner import digests

    table = torch.randn(40_000, 3, dtype=getattr(torch, own), generator=torch.Generator().manual_seed(0))
    for digest in (digests.of_tensor, digests.of_whole):
        for precision in ("float16", "bfloat16", "float32"):
            loaded = table.to(getattr(torch, precision)).to(table.dtype)
            named = preempt_digests.forms(digest(table))[preempt_digests.exact(digest(loaded))]
            assert named == ("" if precision == own else precision)
    changed = table.clone()
    changed[0, 1] += 1
    assert digests.of_tensor(changed) == digests.of_tensor(table)
    assert not preempt_digests.comes_from(digests.of_whole(changed), digests.of_whole(table))
