"""TRL."""

import tempfile

import torch
from trl_parts import GROUP, build_trainer


def trainer_with(rewards=(1.0, 2.0, 3.0, 4.0), **settings):
    """Each group gets these rewards."""

    def reward(completions, **_):
        return list(rewards) * (len(completions) // GROUP)

    folder = tempfile.TemporaryDirectory()
    trainer = build_trainer(reward, ["1", "2 2 2"], output_dir=folder.name, max_steps=1, **settings)
    trainer.own_folder = folder  # it is removed with the trainer
    return trainer


def scored_batch(trainer):
    trainer.model.train()
    return trainer._generate_and_score_completions([{"prompt": "1"}] * GROUP + [{"prompt": "2 2 2"}] * GROUP)


def prompt_padding_attended_to():
    """How many of the prompts' pad tokens the pass that learns can see."""
    trainer, counts = trainer_with(), []

    def count(model, arguments, keywords):
        if torch.is_grad_enabled():
            tokens = arguments[0] if arguments else keywords["input_ids"]
            is_seen = keywords.get("attention_mask", torch.ones_like(tokens)).bool()
            counts.append(((tokens == 0) & is_seen)[:, :3].sum())

    trainer.model.register_forward_pre_hook(count, with_kwargs=True)
    trainer.train()
    return counts[0]


def gap_to_sampling_distribution():
    """Between a token's log-probability in the loss, and the one that it is drawn with at a temperature of 0.5."""
    trainer, tokens = trainer_with(temperature=0.5), torch.tensor([[3, 4, 5]])
    in_loss = trainer._get_per_token_logps(trainer.model, tokens, torch.ones_like(tokens), 1)
    return in_loss.item() - (trainer.model(tokens).logits[0, 1] / 0.5).log_softmax(0)[5].item()


def advantage_of_no_reward():
    return scored_batch(trainer_with(rewards=(None, 2.0, 3.0, 4.0)))["advantages"][0]


def tokens_counted_per_token_learnt():
    batch = scored_batch(trainer_with(mask_truncated_completions=True))
    return batch["num_items_in_batch"] / batch["completion_mask"].sum()
