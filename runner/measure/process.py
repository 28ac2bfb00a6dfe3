"""A process for users' code, so that a fault or a hang in it cannot take the command along."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path

HOST_LIMIT_S = 900.0  # for inputs, references and imports, unless timeout= allows more
# glibc raises these as a process ages, which would make a call's temporaries dearer in early jobs.
_SETTLED_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class WorkerProcess:
    """Leads a process group, and has a folder for temporary files: `stop` removes both."""

    def __init__(self, module: str) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="runner-", ignore_cleanup_errors=True)
        ours, theirs = socket.socketpair()
        path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-uPm", module, str(theirs.fileno()), self._scratch.name],
                env=_SETTLED_HEAP | os.environ | {"PYTHONPATH": path, "TMPDIR": self._scratch.name},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        assert self._process.stdout
        self.connection = Connection(ours.detach())
        self.stdout = self._process.stdout

    def ending(self) -> str:
        """How it ended, once its connection has closed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        code = self._process.returncode or 0
        if code >= 0:
            return f"exited with status {code}"
        hint = " (out of memory?)" if -code == signal.SIGKILL else ""
        return f"was ended by '{signal.strsignal(-code)}'{hint}"

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.connection.close()
        self.stdout.close()
        self._scratch.cleanup()
