"""`report`: a sweep as one HTML page, and its charts as files."""

import os
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from runner.cli.commands import OK
from runner.cli.output import emit, say
from runner.records.errors import RefusedError
from runner.report.text import inert
from runner.store import open_store

DEFAULT_OUTPUT = "report.html"
_LIBRARIES = ("altair", "jinja2", "vl_convert")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sweep", nargs="?", default="last", metavar="SWEEP", help="its id or name (default: last)")
    add("--output", metavar="FILE", default=DEFAULT_OUTPUT, help=f"default: {DEFAULT_OUTPUT}")
    add("--charts", metavar="DIR", help="also save each chart there, as SVG and PNG")


def run(arguments: Namespace) -> int:
    if not all(map(find_spec, _LIBRARIES)):
        raise RefusedError(
            'a report needs Altair and vl-convert. In the clone, run: pip install ".[report]"'
        )
    page = _page_path(arguments.output)
    with open_store(arguments.db, create=False, remark=say) as store:
        sweep_id = store.sweep_id(arguments.sweep)
        from runner.report.page.document import report_of

        report = report_of(store, sweep_id)
    written = [_write(page, report.html.encode())]
    if arguments.charts is not None:
        folder = _path(arguments.charts)
        for name, figure in report.figures.items():
            written.append(_write(folder / f"{name}.svg", figure.svg.encode()))
            written.append(_write(folder / f"{name}.png", figure.png()))
        if not report.figures:
            say(f"sweep {sweep_id} has nothing to chart")
    emit(arguments.format, ["path"], [[path] for path in written], lambda _: map(inert, written))
    return OK


def _path(text: str) -> Path:
    # Path.expanduser would raise for a name such as ~old.html.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def _page_path(text: str) -> Path:
    path = _path(text)
    if path.is_dir():
        raise RefusedError(f"{path} is a folder. Name a file, such as {path / DEFAULT_OUTPUT}")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise RefusedError(f"{path} exists and is no .html file, so a report will not replace it")
    return path


def _write(path: Path, content: bytes) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except FileExistsError:
        raise RefusedError(f"cannot write {path}: {path.parent} is not a folder") from None
    except OSError as error:
        raise RefusedError(f"cannot write {path}: {error.strerror}") from None
    return str(path)
