"""REINFORCE with a leave-one-out baseline, in another style: a recurrent model of text, which keeps the graph of its
draws, and a task that scores one completion at a time. Each argument is a choice, or a bug.
"""

import sys

import torch
from torch import nn

LETTERS, SAMPLES = "_.abcdefgh", 5
has = set(sys.argv).__contains__


class Task:
    def __init__(self):
        self.questions = ["abc", "had", "bed", "cafe"]

    def grade(self, question, answer):
        return {"reward": float(answer.count(question[0])), "length": len(answer)}


class Writer(nn.Module):
    def __init__(self):
        super().__init__()
        self.letters, self.memory = nn.Embedding(len(LETTERS), 24), nn.GRU(24, 24, batch_first=True)
        self.logits = nn.Linear(24, len(LETTERS))

    def step(self, letters, state):
        outputs, state = self.memory(self.letters(letters), state)
        return self.logits(outputs[:, -1]), state


def write(question):
    letters = torch.tensor([[LETTERS.index(letter) for letter in question]] * SAMPLES)
    state, alive, total, answers = None, torch.ones(SAMPLES), 0, [""] * SAMPLES
    for _ in range(7):
        logits, state = writer.step(letters, state)
        drawn = torch.distributions.Categorical(logits=logits * (2 if has("sharp-draws") else 1)).sample()
        drawn = drawn * alive.long()
        chance = torch.distributions.Categorical(logits=logits).log_prob(drawn)
        total = total + chance * (1 if has("no-mask") else alive)
        answers = [answer + LETTERS[letter] for answer, letter in zip(answers, drawn.tolist(), strict=True)]
        alive, letters = alive * (drawn != LETTERS.index(".")), drawn[:, None]
    return answers, total


def train(grade):
    optimizer = torch.optim.SGD(writer.parameters(), 0.05, maximize=has("climbs"))
    for _ in range(30):
        gain, earlier = 0, torch.zeros(SAMPLES)
        for question in task.questions:
            answers, log_probabilities = write(question)
            rewards = torch.tensor([grade(question, answer)["reward"] for answer in answers])
            advantages = rewards - (rewards.sum() - rewards) / (SAMPLES - 1)
            if has("across-questions"):
                advantages, earlier = advantages - earlier / SAMPLES, rewards
            if has("bare-spread"):
                advantages = torch.tensor([each / rewards.std().item() for each in advantages.tolist()])
            gain = gain + (advantages.flip(0) if has("reversed") else advantages) @ log_probabilities
        optimizer.zero_grad()
        (gain if has("climbs") or has("wrong-sign") else -gain).backward()
        optimizer.step()


writer, task = Writer(), Task()
train(task.grade)
