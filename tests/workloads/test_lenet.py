import gzip
import shutil
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest

from runner.records.errors import RefusedError
from runner.workloads import lenet, lenet_files

QUICK = ["workload=lenet", "timing.min_samples=1", "timing.noise=9"]
IMAGES, LABELS, WEIGHTS = "t1k-images-idx3-ubyte", "t1k-labels-idx1-ubyte", "weights-86.bin"
LAYERS = ("conv1", "pool1", "conv2", "pool2", "dense1", "dense2", "argmax")

FORGETFUL_RUNG = """
source: forgetful.cu
launches:
  - kernel: forgetful
    grid: [batch, filters, out_height]
    block: [out_width]
    args: [image, weights, out]
"""
FORGETFUL_KERNEL = """
__global__ void forgetful(const float* image, const float* weights, float* out) {
  const int b = blockIdx.x, m = blockIdx.y, y = blockIdx.z, x = threadIdx.x, terms = CHANNELS * 49;
  float sum = 0;
  for (int t = CHANNELS == 4; t < terms; ++t)  // the second layer loses its first term
    sum += image[((b * CHANNELS + t / 49) * HEIGHT + y + t / 7 % 7) * WIDTH + x + t % 7] *
           weights[m * terms + t];
  out[((b * FILTERS + m) * gridDim.z + y) * blockDim.x + x] = sum;
}
"""


def metrics_of(result):
    with closing(sqlite3.connect("experiments.db")) as db:
        return dict(db.execute("SELECT name, value FROM metrics WHERE run_id = ?", [result.run_id]))


def accuracies(results):
    assert [(r.params, r.message) for r in results if r.status != "ok"] == []
    return [metrics_of(result)["accuracy"] for result in results]


def idx(*shape):
    return struct.pack(f">{1 + len(shape)}I", 0x800 + len(shape), *shape) + bytes(np.prod(shape))


@pytest.fixture
def case(data, folder):
    """A copy of the trained weights, with three blank images and their labels."""
    case = folder / "case"
    case.mkdir()
    shutil.copyfile(data / "lenet" / WEIGHTS, case / WEIGHTS)
    (case / IMAGES).write_bytes(idx(3, 28, 28))
    (case / LABELS).write_bytes(idx(3))
    return case


def test_first_thousand_images_enlarge_to_the_known_sum(data):
    images = lenet_files.load(data / "lenet", 1000)["images"]
    assert (images.shape, images.sum(dtype=np.float64)) == ((1000, 1, 86, 86), 545229492)


def test_images_of_the_full_size_are_left_alone():
    images = np.random.default_rng(0).integers(0, 256, (2, 86, 86), np.uint8)
    np.testing.assert_array_equal(lenet_files.enlarge(images), images)


def test_trained_network_has_the_known_accuracy_and_a_time_for_each_layer(sweep, data, device):
    results = sweep(*QUICK, f"data={data / 'lenet'}", "batch=100,1000", f"device={device}")
    assert accuracies(results) == [0.86, 0.886]
    metrics = metrics_of(results[0])
    assert all(metrics[f"step.{layer}_ms"] > 0 for layer in LAYERS)


def test_table_gives_the_layers_times_in_their_order(cli):
    title = cli(*QUICK, "preset=small", "device=cpu").stdout.splitlines()[0]
    assert tuple(word for word in title.split() if word in LAYERS) == LAYERS


def test_generated_network_is_checked_and_has_no_accuracy(sweep, device):
    results = sweep(*QUICK, "batch=3", "conv=tuned,half", "streams=2", f"device={device}")
    assert [(r.status, r.precision) for r in results] == [("ok", None), ("ok", "float16")]
    assert "accuracy" not in metrics_of(results[0])


def test_a_convolution_that_drops_a_term_is_wrong(sweep, write, data):
    write("conf/variant/convlayer/forgetful.yaml", FORGETFUL_RUNG)
    write("cuda_src/forgetful.cu", FORGETFUL_KERNEL)
    for inputs in ([], [f"data={data / 'lenet'}"]):
        (result,) = sweep(*QUICK, "conv=forgetful", "batch=2", "device=cpu", *inputs)
        assert (result.status, "scores[" in result.message) == ("wrong", True)


def test_rounding_may_decide_a_near_tie(sweep, case):
    """Two classes differ by a bias that float32 loses, and the float64 reference does not."""
    words = np.fromfile(case / WEIGHTS, "<f4")
    words[-331:-1] = 0
    words[-331:-11].reshape(10, 32)[[3, 7]] = 1e3
    words[-11:-1][7] = 1e-12
    words.tofile(case / WEIGHTS)
    (case / IMAGES).write_bytes(idx(3, 28, 28)[:16] + bytes(range(196)) * 12)
    (case / LABELS).write_bytes(idx(3)[:8] + bytes([3, 3, 3]))
    assert accuracies(sweep(*QUICK, f"data={case}", "device=cpu")) == [1]


@pytest.mark.parametrize(("prediction", "passes"), [(0, False), (1, True), (2, True), (-1, False)])
def test_a_prediction_must_have_the_highest_score(prediction, passes):
    scores = np.array([[0.5, 2, 2]], np.float32)
    assert (lenet.check(scores, np.array([prediction])) is None) == passes


def test_files_may_be_unpacked_beside_their_archives_and_labels_may_be_missing(case):
    (case / f"{IMAGES}.gz").write_bytes(gzip.compress(idx(3, 28, 28)))
    (case / LABELS).unlink()
    arrays = lenet_files.load(case, 10000)
    assert (len(arrays["images"]), "labels" in arrays) == (3, False)


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        (WEIGHTS, lambda old: old[:-8], "180,780 bytes, but the network's weights take 180,788"),
        (WEIGHTS, lambda old: b"\0\0\0\n" + old[4:], "layers, but the network has 10"),
        (WEIGHTS, lambda old: old[:4] + bytes(4) + old[8:], "layer 0 has 0 values, expected 200"),
        (WEIGHTS, lambda old: old[:8] + b"\xff" * 4 + old[12:], "not finite"),
        (IMAGES, lambda _: b"", "not an IDX file"),
        (IMAGES, lambda old: old[:9], "ends inside its header"),
        (IMAGES, lambda _: idx(3), "not an IDX file of bytes in 3 dimensions"),
        (IMAGES, lambda old: old[:-1], "promises 2,352 bytes, but only 2,351 follow"),
        (IMAGES, lambda old: old + b"\0", "but more follow"),
        (IMAGES, lambda old: old[:4] + b"\x7f" + old[5:], "the limit is 1 GiB"),
        (IMAGES, lambda _: idx(3, 32, 32), "32×32, not 28×28 or 86×86"),
        (IMAGES, lambda _: idx(0, 28, 28), "no images"),
        (IMAGES, lambda old: gzip.compress(old)[:-9], "not a whole gzip file"),
        (LABELS, lambda _: idx(2), "2 labels for 3 images"),
        (LABELS, lambda old: old[:-1] + b"\n", "label 2 is 10"),
    ],
)
def test_a_broken_file_is_refused_by_name(case, name, change, complaint):
    (case / name).write_bytes(change((case / name).read_bytes()))
    with pytest.raises(ValueError, match=f"{name}: .*{complaint}"):
        lenet_files.load(case, 100)


def test_a_typed_batch_is_not_quietly_cut_to_the_images_that_there_are(sweep, case):
    with pytest.raises(RefusedError, match=r"4 contradicts the files .* batch=3"):
        sweep(*QUICK, f"data={case}", "batch=2,4")


def test_a_sweep_is_refused_unless_one_file_holds_the_images(sweep, case):
    (case / "train-images-idx3-ubyte").write_bytes(idx(1, 28, 28))
    with pytest.raises(RefusedError, match=f"found {IMAGES} and train-images"):
        sweep(*QUICK, f"data={case}")


@pytest.mark.gpu
def test_every_rung_serves_as_the_convolutions(sweep, data):
    pytest.importorskip("torch")
    rungs = "basic,tiled,constant,unrolled,im2col,fused,register,tree,atomic,half,tensor,fft,tuned"
    convs = f"conv={rungs},cudnn,cudnn_tf32"
    results = sweep(*QUICK, f"data={data / 'lenet'}", "batch=100", convs, "device=cuda")
    assert accuracies(results) == [0.86] * 15


@pytest.mark.gpu
def test_all_test_images_give_the_published_accuracy(sweep, data):
    if not (data / "lenet10k").is_dir():
        pytest.skip("needs the weights and all 10,000 test images in the test data's lenet10k")
    results = sweep(*QUICK, f"data={data / 'lenet10k'}", "conv=tuned,half,tensor", "device=cuda")
    tuned, *reduced = (round(10000 * accuracy) for accuracy in accuracies(results))
    assert tuned == pytest.approx(8714, abs=2)
    assert reduced == pytest.approx([8714, 8714], abs=20)
