"""Running one training phase, from wherever it was interrupted."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from d2ia_tf.research.training.batches import Batches
from d2ia_tf.research.training.checkpoint import Checkpoint
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.phase_model import PhaseModel


@dataclass(frozen=True)
class EarlyStopping:
    """Stops `patience` epochs after the lowest `loss()`, and goes back to that epoch's weights."""

    loss: Callable[[], float]
    patience: int


class Phase(keras.callbacks.Callback):
    """Checkpoints after every epoch and on Ctrl-C. `observe(epoch, logs)` returns values to log with them."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        batches: Batches,
        steps: int,
        observe: Callable[[int, dict[str, float]], Mapping[str, float]],
        early_stopping: EarlyStopping | None,
    ) -> None:
        super().__init__()
        self._checkpoint, self._batches, self._steps = checkpoint, batches, steps
        self._observe, self._early_stopping = observe, early_stopping
        self._interrupted = False

    def run(self, model: PhaseModel, devices: Devices, title: str) -> None:
        checkpoint, per_epoch = self._checkpoint, self._batches.per_epoch
        progress = checkpoint.progress
        progress.finished |= progress.step >= self._steps
        self.set_model(model)
        if not progress.finished:
            checkpoint.save()
            fit = self._distributed(devices) if devices.is_distributed else self._fit
            model.jit_compile = devices.jit_compile
            hidden = None if devices.is_chief else True
            self._bar = tqdm(
                desc=title, total=self._steps, initial=progress.step, unit="step", disable=hidden
            )
            with self._bar, self._ctrl_c_between_steps():
                while not progress.finished:
                    left = self._steps - progress.step
                    # `fit` has epochs of one length, so a resumed or a last part of one gets its own call.
                    length = min(per_epoch - progress.step % per_epoch, left)
                    fit(left // per_epoch if length == per_epoch else 1, length)
        if checkpoint.best_weights:
            model.set_weights(checkpoint.best_weights)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        optimizers = self.model.optimizers.items()
        self._rates = {name: float(optimizer.learning_rate.numpy()) for name, optimizer in optimizers}
        self._epoch_end = min(
            self._steps, (len(self._checkpoint.progress.epochs) + 1) * self._batches.per_epoch
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self._checkpoint.progress
        progress.step += 1
        self._bar.update()
        if broken := [name for name, value in logs.items() if not math.isfinite(value)]:
            raise self._checkpoint.diverged(f"the {broken[0]}")
        if self._interrupted and progress.step < self._epoch_end:
            self._checkpoint.save()
            raise KeyboardInterrupt

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        checkpoint, progress = self._checkpoint, self._checkpoint.progress
        epoch = len(progress.epochs) + 1
        values = {name: float(value) for name, value in logs.items()} | self._rates
        progress.finished = progress.step >= self._steps
        if self._early_stopping is not None:
            values["validation_loss"] = loss = float(self._early_stopping.loss())
            if not math.isfinite(loss):
                raise checkpoint.diverged("the validation loss")
            if loss < min((earlier["validation_loss"] for earlier in progress.epochs), default=math.inf):
                progress.best_epoch, checkpoint.best_weights = epoch, self.model.get_weights()
            progress.finished |= epoch - progress.best_epoch >= self._early_stopping.patience
        progress.epochs.append({"epoch": epoch, **values, **self._observe(epoch, values)})
        checkpoint.save()
        self.model.stop_training = progress.finished
        if self._interrupted:
            raise KeyboardInterrupt

    def _fit(self, epochs: int, steps: int) -> None:
        data = self._batches.as_dataset(self._checkpoint.progress.step)
        self.model.fit(data, epochs=epochs, steps_per_epoch=steps, callbacks=[self], shuffle=False, verbose=0)

    def _distributed(self, devices: Devices) -> Callable[[int, int], None]:
        """Keras's `fit` does not work on several workers, so this loop stands in for it."""
        strategy, model = devices.strategy, self.model
        replicas = strategy.num_replicas_in_sync

        def share(batch: dict[str, tf.Tensor], context: tf.distribute.experimental.ValueContext) -> Any:
            return {
                name: values[context.replica_id_in_sync_group :: replicas] for name, values in batch.items()
            }

        @tf.function(autograph=False)
        def step(shares: Any) -> Any:
            strategy.run(lambda batch: list(model.train_step(batch).values()), (shares,))
            return {mean.name: (mean.result(), tf.convert_to_tensor(mean.count)) for mean in model.metrics}

        def fit(epochs: int, steps: int) -> None:
            batches = self._batches.from_step(self._checkpoint.progress.step, replicas)
            for epoch in range(epochs):
                model.reset_metrics()
                self.on_epoch_begin(epoch)
                for index in range(steps):
                    batch = tf.nest.map_structure(tf.constant, next(batches))
                    shares = strategy.experimental_distribute_values_from_function(partial(share, batch))
                    logs = {name: float(mean) for name, (mean, count) in step(shares).items() if count > 0}
                    self.on_train_batch_end(index, logs)
                self.on_epoch_end(epoch, logs)
                if self._checkpoint.progress.finished:
                    return

        return fit

    @contextmanager
    def _ctrl_c_between_steps(self) -> Iterator[None]:
        """The first Ctrl-C waits for the step to end, so that the state is whole; a second does not."""

        def on_signal(*_: Any) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)
