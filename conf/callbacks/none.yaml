# Only the built-in early stopping and checkpoints, the default.
{}
