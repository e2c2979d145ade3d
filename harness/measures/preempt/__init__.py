"""What the journals of a `preempt` trial show. Each module builds on those above it.

lives, saves                  each start of the script, and the files that it wrote
origins, restarts             the update that a later start's weights come from
checkpoints, finished_saves   the save that it should have come from
losses                        what one restart came back without
ranks                         the same for each rank, and what follows the loss of one
weights, optimizer_states,    one kind of loss each
rates, inputs, logs, replay
snapshots, suspects, places,  the script's variables: those that were set back, and those of them that matter
twins, variables
signals, repetition           what became of a warning, and what a new life does just as an old one did
damage                        the losses that only a fault within a save has caused

To follow one more kind of state, write a measure that gives a `Loss` for each restart that came back without it, as
`optimizer_states` does, and list it in `damage`.
"""
