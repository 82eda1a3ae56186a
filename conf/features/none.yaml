# Each entry is a function, or a class whose instances are, from a run to values for its steps.
{}
