"""The supervisor hits only processes of the run, whatever a journal says."""

import shutil
import subprocess
import sys
import time

import pytest

import harness
from faulty_envs import journal
from faulty_envs.lives import pid_space
from harness.history import events as ev
from harness.history.run_dir import read_history

NEW_NAMESPACE = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
WORKER = """
import harness, sys
env = harness.make_env(1)
for _ in sys.stdin:
    env.reset()
    env.step(0)
    print(flush=True)
"""
IDLE_KILL = {"workers": 1, "faults": {"plan": [{"kind": "kill", "at": "idle", "worker": 1}]}}


class Misreporting(harness.Target):
    """Its worker's journal gives the id of a process that is none of the run's."""

    class Options(harness.Target.Options, frozen=True):
        pid: int = 0

    def start(self):
        journal.write("born", worker=1, life=1, pid=self.options.pid, pid_space=pid_space(), wall=time.time())
        self.steps = 0

    def train(self):
        self.steps += 1
        if self.steps > 2:
            raise RuntimeError("enough")
        return harness.Progress(env_steps=self.steps)

    def close(self):
        pass


class Contained(harness.Target):
    """Its worker is process 2 of a namespace of its own."""

    def start(self):
        command = [*NEW_NAMESPACE, "sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", WORKER]
        self.worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def train(self):
        if self.worker.poll() is not None:
            self.start()
        self.worker.stdin.write(b"\n")
        if not self.worker.stdout.readline():
            self.worker.wait()
        return harness.Progress(env_steps=1)

    def close(self):
        self.worker.communicate()


def test_a_bystander_whose_id_is_in_a_journal_is_spared(run):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        result = run({"target": f"{__name__}:Misreporting", "options": {"pid": bystander.pid}, **IDLE_KILL})
        bystander.communicate(b"\n")
    assert (bystander.returncode, result.faults_fired) == (0, {})
    assert [struck.hit for struck in read_history(result.run_dir).of(ev.Struck)][:1] == [False]


def test_a_worker_in_another_pid_namespace_is_found(run):
    if not shutil.which("unshare") or subprocess.run([*NEW_NAMESPACE, "true"]).returncode:
        pytest.skip("needs PID namespaces")
    result = run(
        {"target": f"{__name__}:Contained", "budget": {"env_steps": 1}, "options": {"pause_s": 0.5}, **IDLE_KILL}
    )
    assert (result.faults_fired, result.restorations) == ({"kill": 1}, {1: 1}), result.reason
    assert [born.pid for born in read_history(result.run_dir).of(ev.Born)] == [2, 2]
