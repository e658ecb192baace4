"""Training a network with TensorFlow. Only building a pack imports this."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from services.language.errors import Refusal
from services.language.ml.features import Floats, Ids

try:
    import keras
    import tensorflow as tf
except ImportError as error:
    raise Refusal("Training an LSTM needs TensorFlow. Install Oletalk with its `lstm` extra.") from error

log = logging.getLogger(__name__)
_WARM_UP_STEPS = 40
_STEPS_PER_REPORT = 200
_REFIT_PASSES, _REFIT_BATCH, _REFIT_RATE, _REFIT_DROPOUT = 4, 512, 0.005, 0.2


class Hyperparameters(NamedTuple):
    rows: int
    """How many ids there are. The first `classes` of them can be answers."""
    classes: int
    width: int
    hidden: int
    both_ways: bool = False
    dropout: float = 0.0
    learning_rate: float = 0.008
    batch: int = 64
    window: int = 32


class Trainer:
    """An example is an array with a row for each step: the ids that it reads, then the right class."""

    def __init__(self, plan: Hyperparameters) -> None:
        keras.utils.set_random_seed(0)
        self._plan = plan
        self._embedding = keras.Variable(keras.random.normal((plan.rows, plan.width), stddev=0.1))
        self._class_bias = keras.Variable(np.zeros(plan.classes, np.float32))
        lstm = keras.layers.LSTM(plan.hidden, return_sequences=True, unroll=True)
        self._layers = keras.Sequential(
            [
                keras.Input((plan.window, plan.width)),
                keras.layers.Dropout(plan.dropout),
                keras.layers.Bidirectional(lstm) if plan.both_ways else lstm,
                keras.layers.Dense(plan.width, use_bias=False),
                keras.layers.Dropout(plan.dropout),
            ]
        )

    def fit(self, examples: Sequence[Ids]) -> None:
        """One pass, in random order. To weigh an example more, repeat it."""
        plan = self._plan
        batches = list(_batches(examples, plan))
        counts = 1 + sum(np.bincount(batch[..., -1].ravel(), minlength=plan.classes) for batch in batches)
        self._class_bias.assign(np.log(counts / np.sum(counts)))
        log_in_batch = tf.constant(np.log(-np.expm1(-counts / len(batches))), tf.float32)
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, len(batches), warmup_target=plan.learning_rate, warmup_steps=_WARM_UP_STEPS
        )
        optimiser = keras.optimizers.AdamW(rate, weight_decay=0.03, beta_2=0.99, epsilon=1e-6)
        optimiser.exclude_from_weight_decay([self._class_bias])
        variables = [self._embedding, self._class_bias, *self._layers.trainable_variables]
        optimiser.build(variables)

        def learn(batch: Any) -> Any:
            with tf.GradientTape() as tape:
                loss = self._loss(batch, log_in_batch)
            gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
            optimiser.apply(list(gradients), variables)
            return loss

        compiled = tf.function(learn, autograph=False)
        for start in range(0, len(batches), _STEPS_PER_REPORT):
            losses = [compiled(batch) for batch in batches[start : start + _STEPS_PER_REPORT]]
            log.info("Step %d of %d: loss %.3f", start + len(losses), len(batches), np.mean(losses))

    def predict(self, features: Ids) -> Floats:
        """What TensorFlow itself answers at each step of one window."""
        classes = np.arange(self._plan.classes)
        return np.asarray(tf.nn.softmax(self._scores(features[np.newaxis], classes, training=False)))

    def weights(self) -> dict[str, Floats]:
        directions = ("forward", "backward") if self._plan.both_ways else ("forward",)
        names = [f"{way}_{name}" for way in directions for name in ("kernel", "recurrent", "bias")]
        layers = dict(zip([*names, "projection"], self._layers.get_weights(), strict=True))
        return layers | {"embedding": self._embedding.numpy(), "class_bias": self._class_bias.numpy()}

    def _loss(self, batch: Any, log_in_batch: Any) -> Any:
        """Sampled softmax: only the classes in this batch compete, corrected for how often each does."""
        classes, answers = tf.unique(tf.reshape(batch[..., -1], [-1]))
        scores = self._scores(batch[..., :-1], classes, training=True)
        scores = tf.nn.bias_add(scores, -tf.gather(log_in_batch, classes))
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(answers, scores))

    def _scores(self, features: Any, classes: Any, training: bool) -> Any:
        inputs = tf.reduce_sum(tf.gather(self._embedding.value, features), -2)
        outputs = tf.reshape(self._layers(inputs, training=training), [-1, self._plan.width])
        scores = tf.matmul(outputs, tf.gather(self._embedding.value, classes), transpose_b=True)
        return tf.nn.bias_add(scores, tf.gather(self._class_bias.value, classes))


def refitted_output(
    layer: Mapping[str, Floats], outputs: Floats, before: Ids, answers: Ids
) -> dict[str, Floats]:
    """A network's output layer, trained further on what its LSTM put out. The LSTM stays as it is.

    The new `context` table adds a row for each id in `before`, for words that the LSTM cannot read.
    """
    keras.utils.set_random_seed(0)
    classes, width = layer["embedding"].shape
    read, ids = keras.Input(outputs.shape[1:]), keras.Input(before.shape[1:], dtype="int32")
    projection = keras.layers.Dense(width, use_bias=False)
    context = keras.layers.Embedding(classes * before.shape[1], width, embeddings_initializer="zeros")
    scores = keras.layers.Dense(classes)
    joined = projection(read) + keras.ops.sum(context(ids), axis=1)
    model = keras.Model([read, ids], scores(keras.layers.Dropout(_REFIT_DROPOUT)(joined)))
    projection.set_weights([layer["projection"]])
    scores.set_weights([layer["embedding"].T, layer["class_bias"]])
    rate = keras.optimizers.schedules.CosineDecay(_REFIT_RATE, _REFIT_PASSES * len(answers) // _REFIT_BATCH)
    model.compile(keras.optimizers.Adam(rate), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit([outputs, before], answers, batch_size=_REFIT_BATCH, epochs=_REFIT_PASSES, verbose=0)
    embedding, bias = scores.get_weights()
    tables = {"projection": projection.get_weights()[0], "context": context.get_weights()[0]}
    return tables | {"embedding": embedding.T, "class_bias": bias}


def _batches(examples: Sequence[Ids], plan: Hyperparameters) -> Iterator[Ids]:
    """Examples laid end to end and cut into windows, so that no time is spent on padding."""
    random = np.random.default_rng(0)
    steps = np.concatenate([examples[n] for n in random.permutation(len(examples))], dtype=np.int32)
    count = len(steps) // (plan.batch * plan.window)
    windows = steps[: count * plan.batch * plan.window].reshape(-1, plan.window, steps.shape[1])
    yield from random.permutation(windows).reshape(count, plan.batch, plan.window, -1)
