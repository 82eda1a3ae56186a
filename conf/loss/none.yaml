# Plain cross-entropy, the default.
{}
