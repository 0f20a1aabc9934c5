import itertools

import keras
import numpy as np
import pytest
from scipy.special import expit

import d2ia_tf
from d2ia_tf.research.training.phase_model import as_batch
from d2ia_tf.semantics.metrics import union_of

DECAY, BETA = 0.01, 0.5


def new_gan(demo, generator_optimizer="sgd", **options):
    keras.utils.set_random_seed(0)
    generator = d2ia_tf.Generator(len(demo.vocabulary), noise_width=4, noise_scale=0.3)
    gan = d2ia_tf.Gan(
        generator, d2ia_tf.Discriminator(demo.vocabulary), weight_decay=DECAY, fused_sampler=False
    )
    gan.build((None, demo.feature_count))
    gan.discriminator.set_weights([30 * weight for weight in gan.discriminator.get_weights()])
    gan.compile(generator_optimizer, keras.optimizers.SGD(1.0), **options)
    return gan


def some_batch(gan, demo, images=6):
    return as_batch(gan.examples(demo.features[:images], demo.labels[:images]))


def plain_verdict(weights, vectors, features, subset):
    """Eq. 4."""
    image_kernel, tag_kernel, bias = weights
    kernel = np.vstack([image_kernel, tag_kernel])[:, 0]
    return np.mean([expit(kernel @ np.append(features, vectors[tag]) + bias) for tag in subset])


def slope_along(function, weights, direction):
    def moved(step):
        return function([weight + step * change for weight, change in zip(weights, direction, strict=True)])

    return (moved(1e-5) - moved(-1e-5)) / 2e-5


@pytest.mark.parametrize("pretraining", [False, True])
def test_a_step_climbs_equations_6_and_8(demo, pretraining):
    gan = new_gan(demo, None if pretraining else keras.optimizers.SGD(1.0))
    batch, vocabulary, beta = some_batch(gan, demo), demo.vocabulary, 0 if pretraining else BETA
    features, stream = demo.features[:6].astype(float), gan.stream(batch)
    noise = gan.generator.noise(stream).numpy() * (not pretraining)
    drawn = gan._sample(gan.generator(batch["features"], noise), batch, stream).best()[0].numpy()
    drawn = [[tag for tag in subset if tag >= 0] for subset in drawn]
    start = {
        model: [w.astype(float) for w in model.get_weights()] for model in (gan.generator, gan.discriminator)
    }

    def f1(image, subset):
        predicted = union_of(np.array([subset]), len(vocabulary))
        return d2ia_tf.semantic_scores(vocabulary, predicted, demo.labels[[image]]).f1[0]

    def equation_6(weights):
        kernel, noise_kernel, bias = weights
        total = 0
        for x, z, subset in zip(features, noise, drawn, strict=True):
            q = expit(x @ kernel + z @ noise_kernel + bias)
            for prefix in (subset[: size + 1] for size in range(len(subset))):
                reward = -np.log(1 - plain_verdict(start[gan.discriminator], vocabulary.vectors, x, prefix))
                total += reward * sum(
                    np.log(q[tag] if tag in prefix else 1 - q[tag]) for tag in range(len(q))
                )
        return total / len(features) - DECAY / 2 * (np.sum(kernel**2) + np.sum(noise_kernel**2))

    def equation_8(weights):
        total = 0
        for image, (x, subset) in enumerate(zip(features, drawn, strict=True)):
            trues = [row[row >= 0] for row in batch["true_subsets"][image] if row[0] >= 0]
            for true in trues:
                verdict = plain_verdict(weights, vocabulary.vectors, x, true)
                total += (beta * np.log(verdict) - (1 - beta) * (verdict - f1(image, true)) ** 2) / len(trues)
            verdict = plain_verdict(weights, vocabulary.vectors, x, subset)
            total += beta * np.log(1 - verdict) - (1 - beta) * (verdict - f1(image, subset)) ** 2
        return total / len(features) - DECAY / 2 * (np.sum(weights[0] ** 2) + np.sum(weights[1] ** 2))

    gan.train_step(batch)
    generator = np.random.default_rng(0)
    for model, objective in ((gan.generator, equation_6), (gan.discriminator, equation_8)):
        before = start[model]
        for index, after in enumerate(model.get_weights()):
            direction = [generator.normal(size=w.shape) * (place == index) for place, w in enumerate(before)]
            frozen = pretraining and model is gan.generator
            expected = 0 if frozen else slope_along(objective, before, direction)
            assert np.sum((after - before[index]) * direction[index]) == pytest.approx(expected, 1e-3, 1e-5)


def test_a_step_learns_from_the_draw_of_best_f1(demo):
    gan = new_gan(demo)
    batch, means = some_batch(gan, demo, 200), []
    for gan.draws in (1, 10):
        subsets, f1 = gan._sample(gan.generator(batch["features"]), batch, gan.stream(batch)).best()
        predicted = union_of(subsets.numpy(), len(demo.vocabulary))
        np.testing.assert_allclose(
            f1, d2ia_tf.semantic_scores(demo.vocabulary, predicted, demo.labels[:200]).f1, 1e-5
        )
        means.append(np.mean(f1))
    assert means[1] > 1.5 * means[0]


def test_noise_is_uniform_and_differs_by_image_and_step(demo):
    gan = new_gan(demo)
    batch = some_batch(gan, demo, 500)
    first = gan.generator.noise(gan.stream(batch)).numpy()
    gan.optimizer.iterations.assign_add(1)
    both = np.vstack([first, gan.generator.noise(gan.stream(batch))])
    assert len(np.unique(both, axis=0)) == 1000
    np.testing.assert_allclose(np.quantile(both, [0, 0.25, 0.5, 1]), [-1, -0.5, 0, 1], atol=0.06)


def test_the_compiled_step_agrees_with_the_plain_graph(demo):
    results = []
    for jit_compile in (False, True):
        gan = new_gan(demo, jit_compile=jit_compile)
        history = gan.fit(demo.features[:32], demo.labels[:32], shuffle=False, verbose=0).history
        assert gan.jit_compile == jit_compile
        results.append([*history.values(), *gan.get_weights()])
    for plain, compiled in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, plain, rtol=1e-4, atol=1e-5)


def test_the_control_has_the_real_rewards_on_other_images(demo):
    gan = new_gan(demo)
    batch = some_batch(gan, demo, 100)
    stream = gan.stream(batch)
    real = gan._rewards(batch, gan._sample(gan.generator(batch["features"]), batch, stream)).numpy()
    gan.shuffle_rewards = True
    shuffled = gan._as_control(real, stream).numpy()
    assert sorted(map(tuple, shuffled)) == sorted(map(tuple, real)) and np.mean(shuffled == real) < 0.1


def test_a_constant_reward_learns_nothing_from_the_discriminator(demo):
    kernels = {}
    for constant, scale in itertools.product((None, 0.7), (1, -1)):
        gan = new_gan(demo)
        gan.constant_reward = constant
        gan.discriminator.tag_kernel.assign(scale * gan.discriminator.tag_kernel)
        gan.train_step(some_batch(gan, demo))
        kernels[constant, scale] = gan.generator.kernel.numpy()
    np.testing.assert_array_equal(kernels[0.7, 1], kernels[0.7, -1])
    assert np.abs(kernels[None, 1] - kernels[None, -1]).max() > 1e-3


def test_a_very_negative_bias_gives_dias_law_and_a_bias_of_zero_does_not(demo):
    logits = np.full(len(demo.vocabulary), -9, np.float32)
    logits[:6] = [9, 7, 5, 4, 3, 2]  # as confident as DIA is on real photos

    def frequencies(log_quality):
        draws = d2ia_tf.sample_subsets(demo.vocabulary, log_quality, 3, draws=4000, jit_compile=False)[0]
        return np.bincount(np.sum(1 << (draws + 1), axis=1), minlength=200) / len(draws)

    def distance_from_dia(offset):
        generator = d2ia_tf.Generator(len(logits), bias_scale=0, bias_offset=offset)
        generator.build((None, 1))
        generator.bias.assign_add(logits)
        features = np.zeros((1, 1), np.float32)
        np.testing.assert_allclose(generator.probability(features)[0], expit(logits), rtol=1e-4)
        log_quality = generator.log_quality(generator(features)).numpy()
        return np.abs(frequencies(log_quality) - frequencies(logits[None])).sum() / 2

    assert distance_from_dia(-20) < 0.002 and distance_from_dia(-10) < 0.03 and distance_from_dia(0) > 0.4


def test_a_saved_gan_trains_on_as_if_unbroken_and_logs_epoch_means(demo, tmp_path):
    gan, f1s = new_gan(demo, "adam"), []

    def fit(model, **options):
        return model.fit(
            demo.features[:64], demo.labels[:64], batch_size=32, shuffle=False, verbose=0, **options
        )

    batches = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: f1s.append(float(logs["f1"])))
    history = fit(gan, callbacks=[batches]).history
    assert history["f1"] == [pytest.approx(f1s[-1])] and gan.means[-1].count.numpy() == 64
    gan.save(tmp_path / "gan.keras")
    loaded = d2ia_tf.load_model(tmp_path / "gan.keras")
    fit(gan), fit(loaded)
    for ours, theirs in zip(gan.get_weights(), loaded.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
