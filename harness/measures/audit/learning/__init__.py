"""What the loss does with actions, policies, targets and replays. Each file asks one question of the frozen twins."""
