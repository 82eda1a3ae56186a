# @package _global_
# Null is the paper's recipe: cross-entropy, and AdamW at a constant rate.
defaults:
  - _self_
  - /loss: null
  - /optimizer: null
  - /scheduler: null
  - /callbacks: null
  - /features: null

# Which epoch is kept: validation, last, or test (the paper's rule, flagged in every output).
selection: validation
# A saved model to start from, or `bundled`.
checkpoint: null
# Let that model import the classes that its config names.
trust_remote_code: false
# Go on from the checkpoints that the same command left in output_dir.
resume: true
