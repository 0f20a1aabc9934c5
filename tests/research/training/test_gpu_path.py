"""What a GPU run does, as far as a CPU can show it."""

import contextlib
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import d2ia_tf
from d2ia_tf.dpp.sampler import Sampler
from d2ia_tf.research.training import devices
from tests import processes


def dump_xla_to(folder):
    os.environ["XLA_FLAGS"] = f"--xla_dump_to={folder} --xla_dump_hlo_module_re=.*one_step.*"


@pytest.mark.parametrize(
    ("method", "settings", "phases"),
    [
        (
            "d2ia",
            "dia.steps=2 pretrain_epochs=0 epochs=1 control=false batch_size=1000",
            2,
        ),  # the first is DIA's
        ("d2ia-plus", "epochs=1 hidden_units=8 hold_out=true", 1),
        ("lsep", "epochs=1 decision_epochs=1 weight_decays=0.01 hold_out=true", 3),
    ],
)
def test_the_command_compiles_the_step_of_every_phase(tmp_path, method, settings, phases):
    flags = [f"--set={each}" for each in settings.split()] + ["--xla", "--k=2", f"--out={tmp_path / 'out'}"]
    dump, log = partial(dump_xla_to, tmp_path / "xla"), tmp_path / "log"
    assert processes.run("train", "--dataset=demo", f"--method={method}", *flags, before=dump, log=log) == 0
    assert "jit_compile" not in log.read_text()
    steps = [path.read_text() for path in (tmp_path / "xla").glob("*before_optimizations.txt")]
    assert len(steps) >= phases and all(" dot(" in step and "callback" not in step for step in steps)


@pytest.fixture
def tf32(monkeypatch):
    """Rounds the inputs of float32 matrix products to 10 bits of mantissa, unless TF32 is turned off."""
    from tensorflow.python.ops import gen_math_ops

    def rounded(values):
        values = tf.convert_to_tensor(values)
        if values.dtype != tf.float32 or not tf.config.experimental.tensor_float_32_execution_enabled():
            return values
        bits = tf.bitwise.bitwise_and(tf.bitcast(values, tf.int32) + 0x1000, ~0x1FFF)
        return values + tf.stop_gradient(tf.bitcast(bits, tf.float32) - values)

    for name in ("mat_mul", "batch_mat_mul_v2"):
        exact = getattr(gen_math_ops, name)
        monkeypatch.setattr(
            gen_math_ops,
            name,
            lambda a, b, *more, exact=exact, **named: exact(rounded(a), rounded(b), *more, **named),
        )


def test_dia_trains_where_tf32_is_the_default(d2ia, shared, tf32, monkeypatch):
    data = shared / "data"
    files = [
        f"--{name}={data}/corel5k/{name}.{kind}"
        for name, kind in {"tags": "csv", "hierarchy": "csv", "features": "npy"}.items()
    ]
    d2ia("prepare", *files, f"--embeddings={data}/glove/glove.6B.50d.subset.txt", "--out=corel5k.h5")
    train = ["train", "--dataset=corel5k.h5", "--method=dia", "--set=steps=12", "--set=feature_length=0"]
    assert d2ia(*train, "--out=exact").status == 0 and Path("exact/model.keras").exists()
    assert tf.config.experimental.tensor_float_32_execution_enabled()
    monkeypatch.setattr(devices, "_true_float32", contextlib.nullcontext)
    assert "no longer finite" in d2ia(*train, "--out=rounded").err


def test_the_public_loss_and_the_sampler_have_no_float32_product_to_round(demo):
    def loss_with_gradient(logits):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            loss = d2ia_tf.DiaLoss(demo.vocabulary)(np.float32(demo.labels[:2].toarray()), logits)
        return tape.gradient(loss, logits)

    def product_types(function):
        graph = function.get_concrete_function(*inputs).graph.as_graph_def()
        nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
        products = [node for node in nodes if "MatMul" in node.op or node.op == "Einsum"]
        return {tf.as_dtype(node.attr["T"].type) for node in products}

    inputs = [tf.zeros([2, len(demo.vocabulary)])]
    assert product_types(tf.function(loss_with_gradient, autograph=False)) == {tf.float64}
    inputs = []
    assert product_types(Sampler.of(demo.vocabulary).entry_point(3, 6, 10)) == set()
