"""Each fault is set up in a child process, at a fixed moment of a short D²IA-GAN run."""

import errno
import os
import resource
import signal
from functools import partial

import numpy as np
import pytest

from d2ia_tf import Tagger
from d2ia_tf.research.training.checkpoint import read_arrays
from d2ia_tf.research.training.folder import claimed
from tests import processes

SETTINGS = ["dia.steps=8", "dia.batch_size=256", "pretrain_epochs=2", "epochs=2", "optimizer=adam"]
SETTINGS += ["control=false"]
GAN = ["train", "--dataset=demo", "--method=d2ia", "--k=2", *(f"--set={each}" for each in SETTINGS)]
PLUS = ["train", "--dataset=demo", "--set=epochs=2", "--set=hidden_units=16"]


def signal_at_step(number, phase, step):
    from d2ia_tf.research.training.fitting import Phase

    batch_end = Phase.on_train_batch_end

    def signalling(self, batch, logs):
        if (self._batches.phase, self._checkpoint.progress.step + 1) == (phase, step):
            os.kill(os.getpid(), number)
        batch_end(self, batch, logs)

    Phase.on_train_batch_end = signalling


def kill_while_writing(ending, skipped=0):
    replace, left = os.replace, [None] * skipped

    def dying(draft, target):
        if str(target).endswith(ending) and not (left and left.pop() is None):
            os.truncate(draft, draft.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(draft, target)

    os.replace = dying


def fill_the_disk():
    """A limit on file size fails a write halfway, as a full disk does."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def assert_same_weights(first, second):
    weights = (Tagger.load(folder / "model.keras").get_weights() for folder in (first, second))
    for ours, theirs in zip(*weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_after_a_kill_in_any_phase_the_weights_equal_an_unbroken_runs(tmp_path):
    broken = tmp_path / "broken"
    for fault in (
        partial(signal_at_step, signal.SIGKILL, "dia", 6),
        partial(kill_while_writing, "dia/model.keras"),
        partial(kill_while_writing, "pre-training.npz", skipped=1),
        partial(signal_at_step, signal.SIGKILL, "fine-tuning", 7),
        partial(kill_while_writing, "broken/history.json"),
    ):
        assert processes.run(*GAN, f"--out={broken}", before=fault) == -signal.SIGKILL, fault
    assert processes.run(*GAN, f"--out={broken}") == processes.run(*GAN, f"--out={tmp_path / 'whole'}") == 0
    assert_same_weights(broken, tmp_path / "whole")
    assert not list(broken.rglob("*.draft*"))


def test_ctrl_c_saves_a_full_disk_loses_nothing_and_the_run_resumes(tmp_path):
    broken, log = tmp_path / "broken", tmp_path / "log"
    state, command = broken / "state/early-stopping.npz", [*PLUS, f"--out={broken}"]
    assert (
        processes.run(*command, before=partial(signal_at_step, signal.SIGINT, "early-stopping", 40), log=log)
        == 130
    )
    assert "interrupted" in log.read_text() and "Traceback" not in log.read_text()
    assert '"step": 40,' in read_arrays(state)["progress"].item()

    saved = state.read_bytes()
    assert processes.run(*command, before=fill_the_disk, log=log) == 2
    assert log.read_text().endswith(f"d2ia: {state}: {os.strerror(errno.EFBIG)}\n")
    assert state.read_bytes() == saved and not list(broken.rglob("*.draft*"))

    assert processes.run(*command, before=partial(signal_at_step, signal.SIGKILL, "d2ia-plus", 5)) < 0
    assert processes.run(*command) == processes.run(*PLUS, f"--out={tmp_path / 'whole'}") == 0
    assert_same_weights(broken, tmp_path / "whole")


def test_a_loss_that_is_not_finite_stops_the_run_at_its_last_good_state(d2ia, tmp_path):
    result = d2ia("train", "--dataset=demo", "--method=dia", "--set=learning_rate=1e12", "--out=out")
    assert result.status == 2 and "no longer finite" in result.err
    arrays = read_arrays(tmp_path / "out/state/dia.npz")
    assert '"step": 0,' not in arrays.pop("progress").item()
    assert all(np.isfinite(array).all() for array in arrays.values())
    assert not (tmp_path / "out/model.keras").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", '{"format": 1, "data": "other"}', "holds another run (its data is other"),
        ("model.keras", "", "already holds model.keras, but no run.json"),
    ],
)
def test_a_folder_that_holds_something_else_is_refused(refused, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    assert message in refused(*PLUS, "--out=.")


def test_a_folder_in_use_is_refused(refused, tmp_path):
    with claimed(tmp_path, {}):
        assert "another process is writing there" in refused(*PLUS, "--out=.")


def test_a_phase_is_traced_once_though_its_last_batch_is_short(d2ia, monkeypatch):
    from d2ia_tf.research.methods.dia.model import DiaTraining

    step, traces = DiaTraining.step, []
    monkeypatch.setattr(DiaTraining, "step", lambda *arguments: traces.append(1) or step(*arguments))
    d2ia("train", "--dataset=demo", "--method=dia", "--set=steps=10", "--set=batch_size=300", "--out=out")
    assert len(traces) == 1
