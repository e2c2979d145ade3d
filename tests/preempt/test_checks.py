"""The checks that take judgement, on many more schedules and normalisers than live runs could afford."""

import math
import random

import numpy as np
import pytest

from faulty_envs.probes.listeners.inputs import fit
from harness.checks.preempt.portable_paths import why_refused
from harness.history import preempt_events as pe
from tests.preempt.histories import first_life, judge, two_lives

SCHEDULES = {
    "linear": lambda n: 1 - n / 200,
    "cosine": lambda n: 1 + math.cos(math.pi * n / 200),
    "exponential": lambda n: 0.97**n,
    "by rounds": lambda n: 1 - n // 4 / 50,
    "warm-up": lambda n: min((n + 1) / 12, 1.1 - n / 200),
    "long warm-up": lambda n: (n + 1) / 500,
    "cyclic": lambda n: 1 + abs(n % 90 - 45),
}


def schedule_kept(rate, saved_at, new_steps, ran_on=6):
    return two_lives([*map(rate, range(saved_at + ran_on))], saved_at, [*map(rate, new_steps)])["schedule_kept"]


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_that_goes_on_passes_wherever_it_was_saved(name):
    for saved_at in range(2, 100):
        for shift, ran_on in ((0, 6), (0, 0), (-1, 6), (1, 0)):
            finding = schedule_kept(SCHEDULES[name], saved_at, range(saved_at + shift, saved_at + 16), ran_on)
            assert finding.verdict == "pass", (saved_at, shift, finding.reason)


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_that_starts_over_fails(name):
    assert schedule_kept(SCHEDULES[name], 40, range(16)).verdict == "fail"


@pytest.mark.parametrize(
    ("new_steps", "words"),
    [
        ([40, 1, 2, 3], "goes back"),
        (range(20, 30), "goes back"),
        (range(80, 90), "skips ahead"),
        ([40] * 12, "stays at"),
        ([200 * n / 240 + 7 for n in range(40, 50)], "another pace"),
    ],
)
def test_other_ways_to_lose_a_schedule_are_named(new_steps, words):
    finding = schedule_kept(SCHEDULES["linear"], 40, new_steps, ran_on=12)
    assert finding.verdict == "fail"
    assert words in finding.reason


def test_a_rate_that_follows_episodes_of_any_length_or_adapts_is_not_accused():
    for seed in range(100):
        chance = random.Random(seed)
        steps = np.cumsum([chance.randint(10, 60) for _ in range(60)])
        later = steps[29] + np.cumsum([chance.randint(10, 60) for _ in range(10)])
        by_steps = two_lives([*1 - steps[:36] / 9000], 30, [*1 - later / 9000])
        moves = np.cumsum([chance.choice((-1, 0, 1)) for _ in range(36)])
        other_moves = moves[29] + np.cumsum([chance.choice((-1, 0, 1)) for _ in range(10)])
        adaptive = two_lives([*1.5**moves], 30, [*1.5**other_moves])
        assert (by_steps["schedule_kept"].verdict, adaptive["schedule_kept"].verdict) == ("pass", "pass"), seed


#: Each gives the next rate, from the last and from the KL as a share of its target.
RULES = {
    "by 1.5 within bounds": lambda rate, kl: (
        max(1e-5, rate / 1.5) if kl > 2 else min(1e-2, rate * 1.5) if kl < 0.5 else rate
    ),
    "up gently and down sharply": lambda rate, kl: rate / 2 if kl > 2 else rate * 1.1 if kl < 0.5 else rate,
    "in proportion": lambda rate, kl: rate * kl**-0.1,
}


def adapted(rule, rate, chance, updates, usual_kl):
    return [rate := RULES[rule](rate, usual_kl * chance.lognormvariate(0, 0.7)) for _ in range(updates)]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("kl_before", "kl_after"), [(0.1, 4), (0.3, 1), (1, 1), (1, 4), (0.3, 0.3), (4, 0.2)])
def test_a_rate_that_adapts_may_go_any_way_after_a_resume(rule, kl_before, kl_after):
    for seed in range(40):
        chance = random.Random(seed)
        saved_at = chance.randint(3, 40)
        old = adapted(rule, 3e-4, chance, saved_at + chance.choice((0, 6)), kl_before)
        new = adapted(rule, old[saved_at - 1], chance, 12, kl_after)
        finding = two_lives(old, saved_at, new)["schedule_kept"]
        assert finding.verdict == "pass", (seed, finding.reason)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("updates_at_the_loaded_rate", [0, 1])
def test_a_rate_that_adapts_fails_if_it_starts_over(rule, updates_at_the_loaded_rate):
    for seed in range(30):
        chance = random.Random(seed)
        old = [3e-4, *adapted(rule, 3e-4, chance, 45, 0.2)]
        new = [old[39]] * updates_at_the_loaded_rate + [3e-4, *adapted(rule, 3e-4, chance, 12, 0.2)]
        assert two_lives(old, 40, new)["schedule_kept"].verdict == "fail", seed


def test_a_rate_that_adapts_may_stand_still_where_a_decay_may_not():
    for factor, verdict in ((1.5, "pass"), (0.9, "fail")):
        old = [3e-4 * factor**n for n in range(16)]
        assert two_lives(old, 8, [old[7]] * 12)["schedule_kept"].verdict == verdict


def test_a_scheduler_that_lost_its_place_fails_before_the_rate_shows_it():
    old = [(0.1, n) for n in range(30)]
    assert two_lives(old, 25, [(0.1, n) for n in range(25, 30)])["schedule_kept"].verdict == "pass"
    assert "was at step 24" in two_lives(old, 25, old[:5])["schedule_kept"].reason


@pytest.mark.parametrize(("resumed_at", "words"), [(0, "starts from scratch"), (10, "went back to update 10")])
def test_weights_older_than_the_save_fail_resumes_alone(resumed_at, words):
    findings = two_lives([0.1] * 30, 25, [0.1] * 5, resumed_at=resumed_at)
    assert [name for name, finding in findings.items() if finding.verdict == "fail"] == ["resumes"]
    assert words in findings["resumes"].reason


def normaliser_kept(seed, scale, *, restored, steps=600):
    """Four columns that wander from each episode's start. `scale` is given all the observations so far."""
    chance = np.random.default_rng(seed)

    def episodes(length):
        return np.concatenate([2 + chance.normal(size=(25, 4)).cumsum(0) for _ in range(length // 25)])

    def pairs(seen, first, last):
        given = np.array([scale(seen[: index + 1]) for index in range(first, last)])
        return [[*zip(seen[first:last, c].tolist(), given[:, c].tolist(), strict=True)] for c in range(4)]

    old, new = episodes(steps), episodes(25)
    fits = [
        pe.InputLines(pid=1, lines=[pe.Line(**fit(*column)) for column in enumerate(pairs(old, end - 48, end))])
        for end in (steps - 48, steps)
    ]
    columns = pairs(np.concatenate([old, new]), steps, steps + 8) if restored else pairs(new, 0, 8)
    start = [pe.EnvWatched(), pe.FirstInputs(pid=2, columns=columns, waited=8)]
    return two_lives([0.1] * 9, 5, [0.1] * 3, before_the_save=fits, at_the_start=start, steps=steps)[
        "normaliser_kept"
    ].verdict


RUNNING = {
    "mean and spread": lambda seen: (seen[-1] - seen.mean(0)) / (seen.std(0) + 1e-8),
    "mean": lambda seen: seen[-1] - seen.mean(0),
}
FIXED = {"none": lambda seen: seen[-1], "logarithm": lambda seen: np.sign(seen[-1]) * np.log1p(abs(seen[-1]))}


@pytest.mark.parametrize("name", RUNNING)
def test_a_running_normaliser_fails_only_if_it_was_not_restored(name):
    for seed in range(30):
        assert normaliser_kept(seed, RUNNING[name], restored=True) == "pass", seed
        assert normaliser_kept(seed, RUNNING[name], restored=True, steps=100) != "fail", seed
        assert normaliser_kept(seed, RUNNING[name], restored=False) == "fail", seed


@pytest.mark.parametrize("name", FIXED)
def test_a_fixed_curve_has_nothing_to_lose(name):
    assert "fail" not in {normaliser_kept(seed, FIXED[name], restored=False) for seed in range(30)}


def with_statistics_for_each_env(seed, envs, *, restored):
    """Each env wanders far from the others, so that their statistics differ."""
    chance = np.random.default_rng(seed)
    seen = chance.normal(size=(608, envs, 3)).cumsum(0)

    def pairs(born, first, last):
        given = np.array([RUNNING["mean and spread"](seen[born : index + 1]) for index in range(first, last)])
        observed, given = (np.sort(table, axis=1).reshape(-1, 3).T.tolist() for table in (seen[first:last], given))
        return [[*zip(*column, strict=True)] for column in zip(observed, given, strict=True)]

    old = [pe.FirstInputs(pid=1, columns=pairs(0, 0, 8), waited=8)]
    for end in (552, 600):
        old.append(pe.InputLines(pid=1, lines=[pe.Line(**fit(*each)) for each in enumerate(pairs(0, end - 48, end))]))
    start = [pe.EnvWatched(), pe.FirstInputs(pid=2, columns=pairs(0 if restored else 600, 600, 608), waited=8)]
    findings = two_lives([0.1] * 9, 5, [0.1] * 3, before_the_save=old, at_the_start=start, steps=600)
    return findings["normaliser_kept"].verdict


@pytest.mark.parametrize("envs", [2, 4])
def test_envs_with_statistics_of_their_own_fail_only_if_those_start_afresh(envs):
    for seed in range(30):
        assert with_statistics_for_each_env(seed, envs, restored=True) == "pass", seed
        assert with_statistics_for_each_env(seed, envs, restored=False) == "fail", seed


def test_two_writers_are_named_even_once_their_log_looks_like_a_rewritten_table():
    seen = [pe.LogsCounted(rows={"log.csv": 3}), pe.LogClash(path="log.csv"), pe.LogsCounted(rows={})]
    findings = two_lives([0.1] * 9, 5, [0.1] * 3, before_the_save=seen, at_the_start=[pe.LogsCompared(logs={})])
    assert "two writers share log.csv" in findings["logs_kept"].reason


def test_the_names_that_windows_refuses():
    assert all(map(why_refused, ("pkg:Maze", "12:30", "best?", "run.", "run ", "nul", "AUX.txt", "com1", "a\tb")))
    assert not any(map(why_refused, ("ckpt_10.pt", "{work}", ".hidden", "console", "com10", "übung 1")))


@pytest.mark.parametrize(
    ("end", "seconds", "verdict", "words"),
    [
        (pe.LifeEnded(how="exited", code=3), 1, "fail", "the next start exited with status 3"),
        (pe.LifeEnded(how="killed"), 9, "inconclusive", "made no update in 9 s; the first life took 2.0 s"),
        (pe.LifeEnded(how="killed"), 10, "fail", "made no update in 10 s; the first life took 2.0 s"),
    ],
)
def test_a_start_that_makes_no_update_is_named(end, seconds, verdict, words):
    waiting = [pe.EnvWatched() for _ in range(seconds - 1)]
    finding = judge([*first_life([0.1] * 6, 4), pe.LifeBegan(life=2, after=1), *waiting, end])["resumes"]
    assert (finding.verdict, words in finding.reason) == (verdict, True), finding.reason
    assert finding.evidence[0].startswith("saved:  last.pt at update 4")
