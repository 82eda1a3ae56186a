"""The built-in checks: a file for each kind of finding, with a function `find`."""
