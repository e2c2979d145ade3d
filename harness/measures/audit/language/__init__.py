"""The audit of a language model, whose reward function plays the env's part."""
