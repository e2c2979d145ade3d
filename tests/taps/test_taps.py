"""Each tap patches its subject once, for any number of listeners. A patch lasts, so each test has a process."""

import subprocess
import sys

import pytest

OPEN_FILES = """
import os, tarfile
from os import write  # as a warm fork has done
from faulty_envs.probes.taps import open_files

class Printer(open_files.Listener):
    def __init__(self, name):
        self.name = name

    def follows(self, file, mode):
        return file == "followed"

    def write(self, proceed, descriptor, data):
        print(self.name, bytes(data))
        return proceed(descriptor, data)

open_files.subscribe(Printer("outer"))
open_files.subscribe(Printer("inner"))
with open("followed", "w") as file:
    file.write("abc")
    print(open_files.text_in_buffers() == {file.fileno(): 3})
with open("other", "wb") as file:
    file.write(b"unheard")
    write(file.fileno(), b"early")
print(tarfile.bltn_open is open, open("followed").read())
"""
PROCESSES = """
import multiprocessing, subprocess, sys, threading
from faulty_envs.probes.taps import processes

for name in "first", "second":
    processes.process_ends.subscribe(lambda error, name=name: print(name, "end", repr(error), flush=True))
processes.thread_starts.subscribe(lambda thread: print(thread.name))
processes.worker_runs.subscribe(lambda process: print("in", process.name))
processes.program_starts.subscribe(lambda command, folder: lambda: command[-1] != "'refused'")

if __name__ == "__main__":
    threading.Thread(name="thread").start()
    print([subprocess.call([sys.executable, "-c", code]) for code in ("'sound'", "'refused'")], flush=True)
    worker = multiprocessing.Process(target=[].pop, name="worker")
    worker.start(), worker.join()
"""
PICKLED = """
import pickle, numpy
from faulty_envs.probes.taps import generators

generators.follow()
print(pickle.loads(pickle.dumps(numpy.random.uniform)) is numpy.random.uniform)
"""
OWN_OPTIMIZER = """
import cloudpickle, threading, torch
from faulty_envs.probes.taps.learner import optimizers, steps

def listener(*_, lock=threading.Lock()):
    print("heard")

for topic in optimizers.step_begins, optimizers.step_ended, steps.gradients_ready, steps.step_taken:
    topic.subscribe(listener)

class Own(torch.optim.Optimizer):
    def step(self):
        pass

cloudpickle.loads(cloudpickle.dumps(Own([torch.ones(1)], {}))).step()  # as Stable-Baselines3 saves its class
"""


def printed(write, code):
    script = write("script.py", code)
    done = subprocess.run([sys.executable, script], cwd=script.parent, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_listeners_nest_around_a_write_even_by_a_name_that_was_imported_before(write):
    writes = [f"{listener} {data}" for data in (b"abc", b"early") for listener in ("outer", "inner")]
    assert printed(write, OPEN_FILES) == ["True", *writes, "True abc"]


def test_each_listener_hears_once_of_each_start_and_end(write):
    of_the_worker = [f"{listener} end IndexError('pop from empty list')" for listener in ("first", "second")]
    expected = ["thread", "[0, 1]", "in worker", *of_the_worker, "first end None", "second end None"]
    assert printed(write, PROCESSES) == expected


def test_a_patched_function_can_be_pickled(write):
    assert printed(write, PICKLED) == ["True"]


@pytest.mark.needs_torch
def test_the_steps_of_an_optimizer_that_cloudpickle_has_copied_are_heard(write):
    assert printed(write, OWN_OPTIMIZER) == ["heard"] * 4
