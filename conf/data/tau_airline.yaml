# tau-bench's failed airline trials, with derived labels: stepfinder download tau_airline
defaults:
  - /base/data
  - _self_

train: corpus:tau_airline
