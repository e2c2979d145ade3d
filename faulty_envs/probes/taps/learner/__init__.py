"""The one patch on the script's learner, and the only code that knows torch.

A listener subscribes to a *topic*, as in `optimizers.step_ended.subscribe(count_update)`. Torch is patched for a topic
once the script has imported it, and only if someone listens.

- `modules`: a network is made, copied, loaded or run
- `dense`: a dense layer is applied, however it was called
- `recurrence`: a recurrent layer takes a step
- `chances`: a discrete choice is drawn
- `tokens`: a language model makes a pass, or draws a token
- `overwrites`: a tensor is given another's numbers
- `gradients`: the script asks for a gradient, and gets it
- `optimizers`: an optimizer is made, or takes a step
- `ranks`: the process joins a distributed job, or has the ranks keep a network alike

Listeners read what they are given through `weights`, `tensors`, `finite`, `digests`, `buffers`, `ratios`, `scores`
and `samples`. These change no tensor's storage, and never make ranks talk to each other.
"""
