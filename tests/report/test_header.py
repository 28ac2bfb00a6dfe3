import shutil
import subprocess

import pytest
from msgspec.structs import replace

from runner.report.header import c_header
from runner.store import open_store


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_header_compiles_and_users_text_stays_text(path, make, tmp_path):
    text = 'é"; */ ??/\n#error \\'
    with open_store(str(path), create=True) as store:
        plan = make.plan(values={"mode": text, "N": -2, "alpha": 0.5}, variant=text)
        make.sweep(store, plan)
        make.sweep(store, plan, times=(1.0,), device=replace(make.device, name=f"A{text}"))
        (tmp_path / "tuned.h").write_text(c_header(store.best(), stale=[]), encoding="ascii")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "tuned.h"\nint main(void) { printf("%d %d %d %g %s", '
        "SCALE_TILE, SCALE_n, 1-SCALE_N, SCALE_ALPHA, SCALE_MODE); }\n"
    )
    build = ["cc", "-std=c11", "-Wall", "-Werror", "main.c"]

    unchosen = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True, check=False)
    subprocess.run([*build, "-DSCALE_FOR_H200"], cwd=tmp_path, check=True)

    assert "define one of SCALE_FOR_H200, SCALE_FOR_A_ERROR" in unchosen.stderr
    assert subprocess.check_output(tmp_path / "a.out").decode() == f"16 100 3 0.5 {text}"
