# A linear model over step signals and learned phrases, and trees where they pay. Needs no encoder.
defaults:
  - paper
  - _self_

name: signals
use_network: false
use_signals: true

# The Gaussian prior over the weights. Inner folds choose a standard deviation from each list.
linear:
  expectation: 0.3  # a signal's prior mean, in the direction that it declares
  signal_scales: [0.4, 0.8, 1.6]
  phrase_scales: [0.0, 0.7, 2.0, 5.0]

# From 100 training logs, so many boosted trees join it if inner folds favour them. 0: never.
trees: 300
