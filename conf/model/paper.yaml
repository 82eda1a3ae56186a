# The StepFinder network as published, with the settings of the Algorithm-Generated subset.
name: paper
use_network: true
use_signals: false

temporal: lstm  # or linear, gru, tcn, transformer, or a _target_
interaction: true
agent_input: false  # append the agent vector to the content
dropout: 0.5
alpha: 0.1  # agent identity
beta: 0.9  # multi-scale differencing
scales: [1, 2]
gamma: 0.4  # position bias
lambda_temporal: 0.9  # temporal-consistency loss

lr: 1.0e-3
weight_decay: 1.0e-5
monitor: step_accuracy  # or loss
patience: 10
members: 1  # more: one network for each inner fold, averaged
