"""Ways to run `train.py`, and what each must come to."""

import json
import sys
from pathlib import Path

import harness

SCRIPT = Path(__file__).with_name("train.py")
WITH_A_COPY = SCRIPT.with_name("with_a_copy.py")
OTHER_WRITERS = SCRIPT.with_name("other_writers.py")
IN_BACKGROUND = SCRIPT.with_name("in_background.py")
WITH_VARIABLES = SCRIPT.with_name("with_variables.py")
WITH_A_LOADER = SCRIPT.with_name("with_a_loader.py")
WITH_EPISODES = SCRIPT.with_name("with_episodes.py")
ON_RANKS = SCRIPT.with_name("on_ranks.py")
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2")

SOUND = {
    "one-file": "",
    "numbered-pickles": "--saver numbered --schedule by-hand --log json",
    "folders": "--saver folder --schedule cosine --log tensorboard",
    "in-a-thread": "--saver thread --schedule step --no-env",
    "with-an-export": "--best --every 14 --on-sigterm --log csv,json",
    "on-sigterm-only": "--every 0 --on-sigterm",
}
#: The options, the one check that must fail, and words of its reason.
BROKEN = {
    "never-loads": ("--bug never-loads", "resumes", "starts from scratch"),
    "never-saves": ("--every 0", "resumes", "never saves"),
    "critic": ("--bug critic", "resumes", "agent.critic.0.weight"),
    "sorts-as-text": ("--saver numbered --bug sorts-as-text", "resumes", "went back to update 5"),
    "optimizer": ("--bug optimizer", "optimizer_kept", "lost its state"),
    "lambda": ("--bug schedule", "schedule_kept", "goes back"),
    "cosine": ("--bug schedule --schedule cosine", "schedule_kept", "lost its place"),
    "by-hand": ("--bug schedule --schedule by-hand", "schedule_kept", "starts over"),
    "normaliser": ("--bug normaliser", "normaliser_kept", "scaled differently"),
    "mean": ("--bug mean", "normaliser_kept", "scaled differently"),
    "wipes-log": ("--bug wipes-log", "logs_kept", "episodes.csv lost rows"),
    "wipes-events": ("--bug wipes-log --log tensorboard", "logs_kept", "lost rows"),
    "shared-log": ("--bug shared-log", "logs_kept", "two writers share"),
    "late-metric": ("--bug late-metric --log csv,json", "logs_kept", "never has the column 'score'"),
    "unflushed": ("--bug unflushed", "logs_kept", "still in a buffer"),
    "in-place": ("--bug in-place", "saves_atomically", "halfway through writing out/last.pt"),
    "half-made-folder": ("--saver folder --bug in-place", "saves_atomically", "the next start ended with"),
    "leftover-folder": ("--saver folder --bug keeps-leftovers", "saves_atomically", "then ended with FileExistsError"),
    "removes-first": ("--bug removes-first", "saves_atomically", "starts from scratch"),
    "two-files": ("--saver two-files", "saves_atomically", "has the state of update"),
    "ignores-errors": ("--bug ignores-errors", "saves_atomically", "disk_full"),
}


#: For `with_a_copy.py`: the options, and words of the reason of `resumes`.
SOUND_WITH_A_COPY = {
    "synced-at-the-save": ("", "all 13 tensors"),
    "copied-anew": ("--resume copy --period 7", "all 13 tensors"),
    "copied-anew-and-rarely-synced": ("--resume copy --period 300", "all 13 tensors"),
    "copied-anew-and-replaced": ("--resume copy --follow replace --period 7", "all 13 tensors"),
    "copied-anew-and-held-by-the-optimizer": ("--resume copy --period 7 --optimizer-holds-it", "all 13 tensors"),
    "reference": ("--follow never --resume forget", "all 13 tensors"),
    "compiled": ("--run compiled --follow soft", "all 13 tensors"),
    "compiled-loss": ("--run compiled-loss", "all 13 tensors"),
    "script": ("--run script --follow soft", "all 13 tensors"),
    "functional": ("--run functional --follow soft", "all 13 tensors"),
    "temperature-first": ("--temperature-first --follow soft", "all 14 tensors"),
    "float16": ("--precision float16 --follow soft --table kept", "rounded to float16"),
    "bfloat16-at-a-low-rate": ("--precision bfloat16 --rate 1e-6 --round-optimizer", "rounded to bfloat16"),
    "reference-in-bfloat16": ("--precision bfloat16 --follow never", "rounded to bfloat16"),
}
#: Each fails `resumes` alone.
BROKEN_WITH_A_COPY = {
    "compiled": ("--run compiled --resume forget", "target.0.weight"),
    "compiled-loss": ("--run compiled-loss --resume forget", "target.0.weight"),
    "script": ("--run script --resume forget", "target.0.weight"),
    "functional": ("--run functional --resume forget --follow soft", "target.0.weight"),
    "temperature-first": ("--temperature-first --resume forget", "target.0.weight"),
    "float16": ("--precision float16 --resume forget", "target.0.weight"),
    "reference": ("--follow never --resume copy", "has become a copy of the trained one: target.0.weight"),
    "only-the-target": ("--resume only --period 7", "as the rest are: q.0.weight"),
    "held-by-the-optimizer": ("--resume forget --optimizer-holds-it", "target.0.weight"),
    "temperature": ("--temperature-first --resume cold", "as the rest are: temperature"),
    "twin": ("--resume twin", "twin.0.weight"),
    "table": ("--table lost", "table.weight"),
}

#: For `in_background.py`.
SOUND_IN_BACKGROUND = {
    "thread": "",
    "slow-queue": "--by queue --within 1.2 --pointer --every 150",
    "pool-with-a-backlog": "--by pool --before 0.5",
    "process": "--by process --pointer",
    "moved-by-a-thread": "--by mover --within 0.3",
    "moved-by-the-learner": "--by writer",
}
BROKEN_IN_BACKGROUND = {
    "one-behind": ("--bug one-behind", "resumes", "went back to update"),
    "one-behind-in-a-process": ("--by process --bug one-behind", "resumes", "went back to update"),
    "first-copy": ("--by queue --bug first-copy", "resumes", "went back to update 20"),
    "never-loads": ("--by pool --bug never-loads", "resumes", "starts from scratch"),
    "in-place": ("--by queue --bug in-place --every 2", "saves_atomically", "the next start ended with"),
}

#: The script, its options, the one check that must fail, and words of its reason.
WITH_LOST_STATE = {
    "buffer": (WITH_VARIABLES, "--forget buffer", "replay_kept", "its old experience is gone"),
    "epsilon": (WITH_VARIABLES, "--forget epsilon", "variables_kept", "agent.epsilon: "),
    "reward-scale": (WITH_VARIABLES, "--forget scale", "variables_kept", "agent.reward_scale: "),
    "curriculum": (WITH_VARIABLES, "--forget level", "variables_kept", "env.level: "),
    "module-buffer": (WITH_VARIABLES, "--forget offset", "variables_kept", "agent.q.offset: "),
    "steps-in-a-while": (WITH_VARIABLES, "--forget steps --unseeded", "variables_kept", "steps: "),
    "period": (WITH_VARIABLES, "--forget period", "variables_kept", "160 at the save, 80 after it, 40 after the next"),
    "kl-weight": (WITH_EPISODES, "kl", "variables_kept", "kl_weight: "),
    "temperature": (WITH_EPISODES, "tuned alpha", "variables_kept", "log_alpha: "),
    "return-statistics": (WITH_EPISODES, "returns", "variables_kept", "envs.envs[0].return_rms.count: "),
    "steps-in-a-range": (WITH_A_LOADER, "--forget steps", "variables_kept", "index: "),
}

#: Scripts of different shapes, each with its options, for the count of false accusations.
TEN_SOUND = {
    **{name: (SCRIPT, SOUND[name]) for name in ("one-file", "numbered-pickles", "in-a-thread", "with-an-export")},
    "dqn": (WITH_VARIABLES, ""),
    "recurrent-ppo": (WITH_EPISODES, ""),
    "loader": (WITH_A_LOADER, "--count from-zero"),
    "td3": (SCRIPT.with_name("off_policy.py"), ""),
    "target-copied-anew": (WITH_A_COPY, "--resume copy --period 7"),
    "saved-by-a-process": (IN_BACKGROUND, "--by process --pointer"),
}


def run(folder, options, *plan, script=SCRIPT, launcher=(sys.executable,), **keys):
    """From an empty working folder, which must stay so."""
    home = folder / "home"
    home.mkdir(parents=True)
    (home / "train.py").write_bytes(script.read_bytes())
    scenario = {"trial": "preempt", "command": [*launcher, "train.py", *options.split()], "faults": {"plan": plan}}
    (home / "resume.scenario.yaml").write_text(json.dumps(scenario | keys))
    result = harness.run(home / "resume.scenario.yaml", out=folder / "out")
    assert sorted(path.name for path in home.iterdir()) == ["resume.scenario.yaml", "train.py"]
    return result


def failures(result):
    return {check.name: check.reason for check in result.checks if check.verdict == "fail"}
