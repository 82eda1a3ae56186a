# @package _global_
#   stepfinder sweep sweep=paper data=who_and_when_alg,who_and_when_hc
#   stepfinder sweep sweep=paper experiment=paper_alg,paper_hc   its corpus, encoder and settings
sweep:
  name: paper
  description: The paper's main table, ablations and sensitivity figures.
  studies:
    - baselines
    - ablation
    - sensitivity_alpha
    - sensitivity_beta
    - sensitivity_gamma
    - sensitivity_lambda
    - sensitivity_scales
  names:
    who_and_when_alg: Algorithm-Generated
    who_and_when_hc: Hand-Crafted
    paper_alg: Algorithm-Generated
    paper_hc: Hand-Crafted
    baselines: Models
    paper: StepFinder
    bigru: BiGRU
    tcn: TCN
    transformer: Transformer
    ablation: Ablations
    none: Whole model
    no_temporal: Without temporal features
    no_interaction: Without the interaction module
    no_agent_identity: Without agent identity
    no_differencing: Without multi-scale differencing
    no_position_bias: Without the position bias
    no_consistency: Without the consistency loss
    model.alpha: α
    model.beta: β
    model.gamma: γ
    model.lambda_temporal: λ
    model.scales: scales
