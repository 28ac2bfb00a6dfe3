"""The built-in references, file formats and library calls. Loaded by name, as users' are."""
