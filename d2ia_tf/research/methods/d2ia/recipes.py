"""The settings of `d2ia` and `d2ia-tuned`; docs/method.md says how the open ones were chosen."""

from dataclasses import dataclass

from d2ia_tf.research.training.recipe import FEATURE_LENGTH, SamplingRecipe, retired, setting

_OPTIMIZERS = ("sgd", "momentum", "adam")


@dataclass(frozen=True)
class SharedRecipe(SamplingRecipe):
    # As the paper states them.
    batch_size: int = setting(256, low=1)
    pretrain_epochs: int = 20
    pretrain_rate: float = 1.0
    epochs: int = 50
    rate_decay: float = setting(0.1, high=1)
    rate_decay_epochs: int = setting(10, low=1)
    weight_decay: float = 1e-4
    beta: float = setting(0.5, high=1)
    true_subsets: int = setting(10, low=1, high=100)
    # Left open by the paper. Far below 0 the sigmoid is DIA's exponential; near 0 it saturates.
    bias_offset: float | None = setting(None, low=-60, high=60, earlier=0.0, former=-10.0)
    start_logit: float = setting(
        -1.0, low=-60, high=60
    )  # where `auto` puts an image's best logit, on average
    start_bias: bool = retired(True, earlier=False)  # add the starting model's own bias
    bias_scale: float = 0.01
    batch_reduction: str = setting("mean", choices=("mean", "sum"))
    noise_width: int = setting(50, low=1, high=4096)
    noise_scale: float = 0.001
    training_draws: int = setting(10, low=1, high=100)
    draws_per_noise: int = setting(1, low=1, high=100)
    # Not in the paper.
    peoples_subsets: bool = True  # as the true subsets, where the data set has people
    feature_length: float = setting(FEATURE_LENGTH, earlier=0.0)  # 0 takes the features as they are
    control: bool = setting(True, earlier=False)  # also train with the rewards shuffled within each batch
    constant_control: bool = retired(False, earlier=True)


@dataclass(frozen=True)
class GanRecipe(SharedRecipe):
    start: str = setting("dia", choices=("dia", "dia-tuned"))
    optimizer: str = setting("sgd", choices=_OPTIMIZERS)
    generator_rate: float = 1e-4
    discriminator_rate: float = 5e-5


@dataclass(frozen=True)
class TunedGanRecipe(SharedRecipe):
    """Every optimiser is tried at every factor of its usual rates. SGD at 0.01 is `d2ia`'s own."""

    start: str = setting("dia-tuned", choices=("dia-tuned",))
    epochs: int = 20  # after which the rates are a hundredth of their first values
    optimizers: tuple[str, ...] = setting(("sgd", "adam"), choices=_OPTIMIZERS)
    rate_factors: tuple[float, ...] = setting((0.01, 0.3, 1.0, 3.0), former=(0.3, 1.0, 3.0))
