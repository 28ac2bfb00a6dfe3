"""What a user asked for, as typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """An item of `overrides` without `=` that ends in .yaml or .yml is an experiment file."""

    overrides: tuple[str, ...] = ()
    multirun: bool = False
    config_dir: str | None = None
    config_name: str | None = None
