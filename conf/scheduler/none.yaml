# A constant rate, the default.
{}
