import itertools
import json
import re

import pytest

from runner.cli.main import main

HOSTILE = [
    "</script><script>console.log('ran')</script>",
    "<img src=x onerror=console.log(1)><!--",
    'a.b[0] \\" + datum.x + "\\',
    "__proto__",
    "constructor",
    "{{ 7 * 7 }} é&amp;",
]


def column(page, title):
    position = page.locator("#runs th").all_text_contents().index(title) + 1
    return page.locator(f"#runs td:nth-child({position})").all_text_contents()


def sort_by(page, title):
    page.get_by_role("button", name=re.compile(f"^{title}")).click()


def sections(page):
    return page.locator("h2").all_text_contents()


def texts(page, section):
    return page.locator(f"#{section} svg text").all_text_contents()


def marks(page, section):
    """For each chart, what its marks say of themselves."""
    return page.locator(f"#{section} figure").evaluate_all(
        """figures => figures.map(figure =>
            [...figure.querySelectorAll('.role-mark > [aria-label]')].map(m => m.ariaLabel))"""
    )


def runs_in(labels):
    return {int(number) for label in labels for number in re.findall(r"\brun (\d+)", label)}


def ceiling(lab, name, ms, gpu="H200", **fields):
    counts = {"bytes_moved": 4e9} if name == "memory" else {"flops": 60e9, "bytes_moved": 1e6}
    metrics = {f"ceiling.{name}": 1.0}
    return lab.run("own", ms, {"n": name}, "peaks", None, gpu, metrics=metrics, **counts | fields)


def test_a_sweep_over_two_parameters_is_charted_and_its_table_sorts_and_filters(lab):
    times = {(8, 1): 10.0, (8, 2): 9.0, (16, 1): 2.0, (16, 2): 100.0, (128, 1): 3.0}
    runs = [lab.run("tiled", ms, {"tile": t, "unroll": u}) for (t, u), ms in times.items()]
    failed = lab.run("tiled", None, {"tile": 128, "unroll": 2}, status="wrong", message="out[3]")
    page = lab.open(lab.sweep([*runs, failed, lab.run("basic", 20.0)]))

    assert sections(page) == [
        *("Fastest", "Variants", "Parameters", "Heat maps", "Samples", "Runs", "Failures")
    ]
    assert page.locator("#fastest td").all_text_contents()[1:] == [
        *("tiled tile=16 unroll=1", "2.000 ms", "10.00× over basic", "3")
    ]
    assert {"2.000 ms · 10.00×", "20.00 ms · 1.00×"} <= set(texts(page, "variants"))
    assert texts(page, "parameters")[:4] == ["8", "16", "128", "tile"]
    assert {"10.0", "9.00", "2.00", "100", "3.00", "×"} <= set(texts(page, "heat-maps"))
    assert "3 samples, 1.980 ms to 2.040 ms" in marks(page, "samples")[0][0]
    assert page.locator("#failures pre").all_text_contents() == ["out[3]"]

    page.locator("#variants .mark-rect path").last.hover()
    assert page.inner_text("#tip") == "run 3: tiled tile=16 unroll=1, 2.000 ms"

    sort_by(page, "median ms")
    assert column(page, "run") == list("3521746")
    sort_by(page, "median ms")
    assert column(page, "run") == list("4712536")
    page.fill("#filter", "ok tile=8")
    assert column(page, "run") == list("12")


def test_times_that_do_not_compare_never_meet(lab):
    kinds = [{}, {"values": {"streams": 2}}, {"gpu": "A100"}, {"precision": "float16"}]
    kinds += [{"values": {"n": 5}}, {"values": {"timing.cache": "warm"}}]
    runs = [
        lab.run("basic", ms / scale, **kind | {"values": kind.get("values", {}) | {"tile": tile}})
        for scale, kind in enumerate(kinds, start=1)
        for tile, ms in [(8, 2.0), (16, 1.0)]
    ]
    page = lab.open(lab.sweep(runs))

    pairs = [{run, run + 1} for run in range(1, 12, 2)]
    across, *within = map(runs_in, marks(page, "parameters"))
    assert within == pairs
    assert across == {2, 10}
    assert any("Each value is another problem" in text for text in texts(page, "parameters"))
    assert list(map(runs_in, marks(page, "samples"))) == pairs[:4]
    assert column(page, "speed-up") == ["0.50×", "1.00×"] * 6
    sort_by(page, "median ms")
    assert column(page, "run") == [str(run) for pair in pairs for run in sorted(pair)[::-1]]


def test_an_unchecked_run_never_wins_and_a_tie_is_shown_as_one(lab):
    runs = [lab.run("basic", 2.0), lab.run("close", 2.01), lab.run("far", 2.2)]
    page = lab.open(lab.sweep([*runs, lab.run("hasty", 1.0, status="unchecked")]))
    assert "basic in a tie with run 2" in page.locator("#fastest td").all_text_contents()
    assert column(page, "notes") == ["tie", "tie", "", ""]
    assert "hasty (unchecked)" in texts(page, "variants")


def test_the_roofline_has_only_ceilings_that_were_measured_on_that_device(lab):
    lab.sweep([ceiling(lab, "memory", 0.5, "A100"), ceiling(lab, "float32", 0.5, "A100")])
    sweep_id = lab.sweep([lab.run("basic", 2.0, flops=8e9, bytes_moved=1e9)])
    page = lab.open(sweep_id)
    assert "python -m runner experiment=ceilings" in page.inner_text("#roofline")
    assert texts(page, "roofline") == []

    lab.sweep([ceiling(lab, "memory", 2.0), ceiling(lab, "memory", 1.0)])
    lab.sweep([ceiling(lab, "float32", 1.0), ceiling(lab, "float32", 0.1, status="unchecked")])
    page = lab.open(sweep_id)
    expected = {"memory: 4,000 GB/s", "float32: 60,000 GFLOP/s", "Ceilings from runs 5 and 6"}
    assert expected <= set(texts(page, "roofline"))
    assert marks(page, "roofline") == [["scale, run 3: basic, 2.000 ms, 4,000 GFLOP/s"]]


def test_the_timeline_puts_each_chunk_on_its_stream(lab):
    moments = {"upload": 0, "compute": 1, "download": 3, "end": 3.5}
    metrics = {f"chunk.{i}.{k}_ms": 2.0 * i + ms for i in range(3) for k, ms in moments.items()}
    page = lab.open(lab.sweep([lab.run("basic", 7.5, {"streams": 2}, metrics=metrics)]))
    first, second, third = (
        page.get_by_label(f"chunk {chunk}: compute, 2.000 ms").bounding_box() for chunk in range(3)
    )
    assert first["y"] == third["y"] < second["y"]
    assert second["x"] - first["x"] == pytest.approx(third["x"] - second["x"])
    assert second["x"] - first["x"] == pytest.approx(first["width"], rel=0.05)


def test_history_follows_one_problem_through_the_sweeps(lab):
    lab.sweep([lab.run("basic", 3.0), lab.run("basic", 0.1, {"n": 5})])
    sweep_id = lab.sweep([lab.run("basic", 4.0), lab.run("tuned", 1.0)])
    lab.sweep([lab.run("tuned", 0.5, gpu="A100"), lab.run("tuned", 0.5, status="unchecked")])
    lab.sweep([lab.run("tuned", 2.0)])
    assert list(map(runs_in, marks(lab.open(sweep_id), "history"))) == [{1, 4, 7}]


def test_several_workloads_share_one_chart_of_their_variants(lab):
    runs = [
        lab.run(variant, ms, workload=workload)
        for workload, best in [("blur", 2.0), ("sum", 0.5)]
        for variant, ms in [("basic", 4.0), ("tuned", best)]
    ]
    page = lab.open(lab.sweep(runs))
    assert page.locator("#variants svg").count() == 1
    assert {"blur", "2.000 ms · 2.00×", "sum", "0.5000 ms · 8.00×"} <= set(texts(page, "variants"))


def test_users_text_stays_text(lab):
    script, image, path, *_ = HOSTILE
    names = {"workload": image, "gpu": script, "precision": path}
    runs = [
        lab.run(path, 1.0 + index, {script: value, path: other}, metrics={image: 1.0}, **names)
        for index, (value, other) in enumerate(itertools.product(HOSTILE, HOSTILE[3:5]))
    ]
    runs += [lab.run(name, 5.0, {script: image}, **names) for name in HOSTILE[3:5]]
    runs.append(lab.run("x\x1b\ufffe", None, status="crashed", message="\n".join(HOSTILE)))
    page = lab.open(lab.sweep(runs, name=script, command=image))

    assert page.title() == f"Sweep 1: {script}"
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0
    assert column(page, script)[:12:2] == HOSTILE
    assert page.text_content("#failures pre") == "\n".join(HOSTILE)
    assert "x\\x1b\\ufffe" in column(page, "variant")
    assert {script, path, "__proto__", "constructor"} <= set(texts(page, "heat-maps"))
    assert list(map(runs_in, marks(page, "parameters"))) == [{*range(1, 15)}, {*range(1, 13)}]
    assert runs_in(marks(page, "variants")[0]) == {1, 13, 14}


def test_a_sweep_without_times_or_without_runs_still_has_a_page(lab):
    skipped = [lab.run("basic", None, {"tile": t}, status="skipped", message="no") for t in (1, 2)]
    page = lab.open(lab.sweep(skipped))
    assert sections(page) == ["Runs", "Failures"]
    assert page.locator("#failures small").all_text_contents() == ["runs 1 and 2"]
    assert "This sweep has no runs" in lab.open(lab.sweep([])).inner_text("header")


def test_the_page_of_ten_thousand_imported_runs_is_small_and_sorts_them_all(lab):
    cache = {
        f"{a},{b}": {"a": a, "b": b, "time": 1.0 + abs(a - 170) + abs(b - 3) / 8}
        for a, b in itertools.product(range(200), range(50))
    }
    names = {"device_name": "A100", "kernel_name": "blur", "tune_params_keys": ["a", "b"]}
    (file := lab.folder / "cache.json").write_text(json.dumps(names | {"cache": cache}))
    assert main(["import", str(file), "--db", lab.store.location]) == 0
    page = lab.open(1)
    assert "imported" in page.inner_text(".facts")
    assert lab.path.stat().st_size < 2_000_000
    assert page.inner_text("#shown") == "100 of 10,000"
    sort_by(page, "median ms")
    assert (column(page, "a")[0], column(page, "b")[0]) == ("170", "3")
    page.click("#more")
    assert page.inner_text("#shown") == "500 of 10,000"
    assert all(8504 in runs_in(chart) for chart in marks(page, "parameters"))
    assert 8504 in runs_in(marks(page, "heat-maps")[0])


def test_a_sweep_with_an_objective_has_the_same_winner_as_in_the_terminal(lab):
    runs = [lab.run("own", t, {"tile": t}, metrics={"<b>.score": t}) for t in (1.0, 3.0, 2.0)]
    page = lab.open(lab.sweep(runs, objective="max:<b>.score"))

    assert sections(page)[:2] == ["Winners", "Fastest"]
    assert page.locator("#winners td").all_text_contents()[1:] == [
        *("own tile=3.0", "3.000", "3.000 ms", "2")
    ]
    assert column(page, "<b>.score") == ["1.000", "3.000", "2.000"]
