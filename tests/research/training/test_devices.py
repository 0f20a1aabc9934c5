import json
import os
import socket
from functools import partial

import numpy as np
import pytest

from d2ia_tf import Tagger, evaluate
from d2ia_tf.research.training.checkpoint import read_arrays
from tests import processes

# One batch an epoch, so that each phase before the last is a single step. Its size is odd, and needs padding.
SETTINGS = ["dia.steps=1", "pretrain_epochs=1", "epochs=1", "batch_size=1001", "generator_rate=0.1"]
SETTINGS += ["control=false"]
GAN = ["train", "--dataset=demo", "--method=d2ia", "--k=2", *(f"--set={each}" for each in SETTINGS)]
PLUS = ["train", "--dataset=demo", "--set=epochs=3", "--set=hidden_units=64", "--set=batch_size=33"]


def two_logical_devices():
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


def join_cluster(workers, index):
    os.environ["TF_CONFIG"] = json.dumps(
        {"cluster": {"worker": workers}, "task": {"type": "worker", "index": index}}
    )
    os.environ["no_proxy"] = "127.0.0.1"


def train_everywhere(command, folder):
    assert processes.run(*command, f"--out={folder / 'single'}") == 0
    assert (
        processes.run(
            *command, f"--out={folder / 'mirrored'}", "--strategy=mirrored", before=two_logical_devices
        )
        == 0
    )
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]
    workers = [
        processes.start(
            *command,
            f"--out={folder / name}",
            "--strategy=multi-worker",
            before=partial(join_cluster, addresses, index),
        )
        for index, name in enumerate(("chief", "follower"))
    ]
    assert [processes.finish(worker) for worker in workers] == [0, 0]
    assert not (folder / "follower").exists()
    return [folder / name for name in ("single", "mirrored", "chief")]


def test_the_first_step_of_each_phase_is_the_same_on_any_devices(tmp_path):
    single, *others = train_everywhere(GAN, tmp_path)
    for name in ("dia/state/dia.npz", "state/pre-training.npz", "state/fine-tuning.npz"):
        expected = read_arrays(single / name)
        for found in (read_arrays(other / name) for other in others):
            for key in (key for key in expected if key.startswith("variable")):
                np.testing.assert_allclose(
                    found[key], expected[key], rtol=1e-4, atol=1e-6, err_msg=f"{name} {key}"
                )


def test_a_whole_run_ends_at_the_same_f1_on_any_devices(demo, tmp_path):
    taggers = [Tagger.load(folder / "model.keras") for folder in train_everywhere(PLUS, tmp_path)]
    single, *others = (evaluate(tagger, demo, 3)["scores"][0]["f1"] for tagger in taggers)
    assert single > 45 and others == pytest.approx([single] * 2, abs=0.5)
