"""Which job runs next, and where.

Called as `runner.sweep(overrides, *, db=None, config_dir=None, config_name=None)`, it runs a sweep
and returns its `Results`.
"""
