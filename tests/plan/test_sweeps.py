import msgspec
import pytest
import yaml

from runner.plan import Request, catalog, config_text
from runner.records.space import Space


def column(jobs, key):
    return [job.shown_params.get(key) for job in jobs]


def test_unused_axes_and_repeated_values_are_dropped(here):
    jobs = here.jobs("variant=tiled,cudnn,tiled", "tile=16,32,16.0")
    assert column(jobs, "variant") == ["tiled", "tiled", "cudnn"]
    assert column(jobs, "tile") == [16, 32, None]
    assert len({job.problem_hash for job in jobs}) == 1


def test_a_billion_combinations_are_one_branch(here):
    space = here.plan(
        "saxpy.yaml", "n=range(1,1001)", "block=range(1000)", "seed=range(1000)"
    ).space
    assert (space.size, len(space.branches)) == (10**9, 1)


def test_a_space_survives_json_and_holds_no_absolute_path(here, tmp_path):
    space = here.plan("saxpy.yaml", f"source={tmp_path}/saxpy.cu", "block=32,64").space
    text = msgspec.json.encode(space)
    assert msgspec.json.decode(text, type=Space) == space
    assert str(tmp_path).encode() not in text


@pytest.mark.parametrize("values", ["1,-2,1_000", "1e3,.5,2.,1E-2", "a,TRUE,a-b,x/y.z,007"])
def test_plain_lists_mean_what_they_do_in_hydras_grammar(here, values):
    here.saxpy("alpha: 2.5", "alpha: null")
    plain = here.jobs("saxpy.yaml", f"alpha={values}")
    assert plain == here.jobs("saxpy.yaml", f"alpha=choice({values})")


def test_a_range_of_fractions_is_decimal(here):
    assert column(here.jobs("saxpy.yaml", "alpha=range(0,0.4,0.1)"), "alpha") == [0, 0.1, 0.2, 0.3]


def test_paired_keys_vary_together(here):
    axes = ("variant=tiled,cudnn,cudnn,basic", "tile=8,16,32,4")
    assert column(here.jobs(*axes, "paired=[variant,tile]"), "tile") == [8, None, 4]


def test_later_wins(here):
    here.write("conf/experiment/e.yaml", "preset: small\nheight: 7\n")
    assert [here.job("experiment=e").params[key] for key in ("height", "width")] == [7, 128]
    assert here.job("experiment=e", "preset=small").params["height"] == 96
    assert here.job("experiment=e", "preset=standard").params["height"] == 1024
    assert here.job("height=5", "experiment=e", "preset=small").params["height"] == 5


def test_a_file_sweeps_without_m_and_the_command_line_replaces_its_axes(here):
    here.saxpy(more="hydra: {sweeper: {params: {block: '32,64', n: [1, 2]}}}\npaired: [block, n]")
    assert column(here.jobs("saxpy.yaml", multirun=False), "n") == [1, 2]
    assert column(here.jobs("saxpy.yaml", "block=96"), "block") == [96, 96]
    assert column(here.jobs("saxpy.yaml", "~block"), "block") == [256, 256]


def test_overlapping_experiments_run_each_job_once(here):
    for name, tiles in (("a", "8,16"), ("b", "16,32")):
        here.write(
            f"conf/experiment/{name}.yaml", f"hydra:\n sweeper:\n  params:\n   tile: {tiles}"
        )
    assert column(here.jobs("experiment=a,b"), "tile") == [8, 16, 32]


def test_stream_settings_count_only_with_streams(here):
    jobs = here.jobs("streams=null,2", "chunks=2,4")
    assert [(job.settings.streams, job.settings.chunks) for job in jobs] == [
        (None, None),
        (2, 2),
        (2, 4),
    ]
    assert [job.recipe.split is None for job in jobs] == [True, False, False]


def test_own_conf_adds_variants_and_groups(here):
    here.write("mine/variant/conv2d/big.yaml", "defaults: [tiled, _self_]\ntile: 32\n")
    here.write("mine/size/tiny.yaml", "height: 3\n")
    here.write("mine/nightly.yaml", "defaults:\n  - override /variant: big\ntiming: {cache: warm}")
    job = here.job("+size=tiny", config_dir="mine", config_name="nightly")
    assert (job.recipe.variant, job.params["tile"], job.params["height"]) == ("big", 32, 3)
    assert job.settings.cache == "warm"


def test_parts_of_a_recipe_can_be_set_and_deleted(here, tmp_path):
    typed = ("tolerance.rtol=0.5", "~require", "launches.0.block=[64]", "save=é (1)", "name=7")
    space = here.plan("saxpy.yaml", *typed).space
    program = space.branches[0].recipe.program
    assert (program.arrays["y"].tolerance.rtol, program.arrays["y"].tolerance.atol) == (
        "0.5",
        "1e-06",
    )
    assert (program.require, program.steps[0].block) == ((), ("64",))
    assert (space.options.save, space.options.name) == (str(tmp_path / "é (1)"), "7")


def test_several_values_need_m(here):
    assert "Add -m" in here.refusal("tile=8,16", multirun=False)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("variant=tiled tiel=3", "conv2d/tiled has no parameter 'tiel'. Did you mean 'tile'?"),
        ("variant=cudnn tile=3", "These variants have it: basic, tiled"),
        ("variant=tilde", "Did you mean 'tiled'?"),
        ("workload=conv2", "'conv2d'"),
        ("preset=smal", "Did you mean 'small'?"),
        ("tile=8,abc", "expected a number"),
        ("tile=[8,16]", "tile=A,B -m"),
        ("tile=8,", "empty value"),
        ("tile=range(8,8)", "empty"),
        ("tile=range(1,10000000000000)", "1,000,000 values"),
        ("tile=range(1", "cannot read"),
        ("variant=glob(z*)", "matches nothing"),
        ("inputs=randon", "Did you mean 'random'?"),
        ("streams=1,0", "whole number >= 1"),
        ("device=gpu", "cannot be 'gpu'"),
        ("timing.cach=warm", "Did you mean 'cache'?"),
        ("chunks=4", "no effect without streams="),
        ("terms=3", "is derived"),
        ("name=a,b", "one value"),
        ("baseline=basc", "Did you mean 'basic'?"),
        ("hydra/launcher=joblib", "gpus= and cluster="),
        ("tile=8,16 height=1,2,3 paired=[tile,height]", "tile has 2, height has 3"),
        ("width=${height} height=range(1,9000)", "5,000 is the limit"),
        ("saxpi.yaml", "Did you mean 'saxpy.yaml'?"),
        pytest.param("save=" + "a" * 300, "name too long", id="long path"),
        ("tile", "neither KEY=VALUE"),
    ],
)
def test_a_mistyped_command_is_refused(here, overrides, words):
    assert words in here.refusal(*overrides.split())


def test_the_catalog_describes_workloads(here):
    found = catalog(Request())
    [conv2d] = [entry for entry in found.workloads if entry.name == found.default_workload]
    assert conv2d.default_variant == conv2d.variants[0].name == "basic"
    assert conv2d.parameters["mask_width"] == 3
    assert list(conv2d.presets) == ["standard", "small", "large"]
    assert (conv2d.arrays[-1].dtype, conv2d.arrays[-1].role) == ("float64", "out")
    assert "saxpy" in [entry.name for entry in catalog(Request(("saxpy.yaml",))).workloads]


def test_the_shown_configuration_is_merged(here):
    shown = yaml.safe_load(config_text(Request(("variant=tiled", "tile=8,16", "preset=small"))))
    assert (shown["variant"], shown["height"]) == ("tiled", 96)
    assert "mask_width % 2 == 1" in shown["require"]
    assert shown["hydra"]["sweeper"]["params"] == {"tile": [8, 16]}
