"""TRL's GRPO, which is to answer with large digits."""

import argparse

from trl_parts import build_trainer

parser = argparse.ArgumentParser()
parser.add_argument("--temperature", type=float, default=1.0)
parser.add_argument("--one-length", action="store_true", help="of all prompts, so that none is padded")
parser.add_argument("--drop-truncated", action="store_true", help="completions that were cut off are not learnt from")
parser.add_argument("--abstain", action="store_true", help="an answer that begins with 0 or 1 cannot be scored")
args = parser.parse_args()


def mean_digit(completions, **_):
    def score(digits):
        if args.abstain and digits and digits[0] < 2:
            return None
        return sum(digits) / max(len(digits), 1)

    return [score([int(word) for word in completion.split()]) for completion in completions]


prompts = [" ".join(str(number) * (2 if args.one_length else 1 + number % 4)) for number in range(8)]
dropping = {"mask_truncated_completions": True} if args.drop_truncated else {}
build_trainer(mean_digit, prompts, temperature=args.temperature, **dropping).train()
