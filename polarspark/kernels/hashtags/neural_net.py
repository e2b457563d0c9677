"""A small neural network that learns to put a post's true tags first among its candidates.

Its loss is a softmax over one post's list. It costs microseconds a post, where boosted trees
cost a millisecond, and it is a handful of plain arrays.
"""

from typing import NamedTuple

import numpy as np

HIDDEN = 32
LISTS_PER_STEP = 64
EPOCHS = 8
FEWEST_STEPS = 300
LEARNING_RATE = 0.01
# The prior, in lists' worth: with few posts the network stays near the first stage's order.
PRIOR_LISTS = 40.0


class Network(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray
    direct: np.ndarray

    def scores(self, features: np.ndarray, filled: np.ndarray) -> np.ndarray:
        """Lists by candidates: each candidate's share of its list's probability."""
        # Double precision, then rounding: the size of a batch cannot change the order.
        inputs = (features.reshape(-1, len(self.centre)) - self.centre.astype(float)) / self.spread
        return self._forward(inputs, filled)[1].astype(np.float32)

    def _forward(self, inputs: np.ndarray, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.maximum(inputs @ self.inner + self.bias, 0)
        first_stage = inputs[:, 0] * self.spread[0]
        logits = (hidden @ self.outer + inputs @ self.direct + first_stage).reshape(filled.shape)
        logits = np.where(filled, logits, -1e9)
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60)) * filled
        return hidden, odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)

    def gradients(
        self, inputs: np.ndarray, filled: np.ndarray, target: np.ndarray
    ) -> list[np.ndarray]:
        """Of the mean cross-entropy, for `inner`, `bias`, `outer` and `direct`."""
        hidden, shares = self._forward(inputs, filled)
        error = (shares - target).ravel() / len(filled)
        active = (hidden > 0) * error[:, None]
        inner, bias = (inputs.T @ active) * self.outer, active.sum(axis=0) * self.outer
        return [inner, bias, error @ hidden, error @ inputs]


def fit_network(features: np.ndarray, filled: np.ndarray, true: np.ndarray, seed: int) -> Network:
    """Adam on lists by candidates by features. Every list holds a true candidate."""
    random, width = np.random.default_rng(seed), features.shape[2]
    sample = features[:4000][filled[:4000]] if len(features) else np.zeros((1, width), np.float32)
    network = Network(
        sample.mean(axis=0),
        np.maximum(sample.std(axis=0), 0.05),
        (random.normal(size=(width, HIDDEN)) / np.sqrt(width)).astype(np.float32),
        *(np.zeros(size, np.float32) for size in (HIDDEN, HIDDEN, width)),
    )
    if not len(features):
        return network
    inputs = np.ascontiguousarray((features - network.centre) / network.spread)
    target = (true / true.sum(axis=1, keepdims=True)).astype(np.float32)
    weights = network[2:]
    moments = [(np.zeros_like(weight), np.zeros_like(weight)) for weight in weights]
    n_steps = max(EPOCHS * len(inputs) // LISTS_PER_STEP, FEWEST_STEPS)
    draws = random.permutation(np.arange(n_steps * LISTS_PER_STEP) % len(inputs))
    for step, lists in enumerate(draws.reshape(n_steps, -1), start=1):
        found = network.gradients(inputs[lists].reshape(-1, width), filled[lists], target[lists])
        rate = LEARNING_RATE * (1 - step / n_steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weight, gradient, (mean, square) in zip(weights, found, moments, strict=True):
            gradient += PRIOR_LISTS / len(inputs) * weight
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-7)
            weight[np.abs(weight) < 1e-12] = 0  # denormal numbers are very slow
    return network
