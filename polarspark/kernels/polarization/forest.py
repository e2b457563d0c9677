"""Tree ensembles as plain arrays: no pickle to store them, no scikit-learn to run them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

_CELLS_PER_BLOCK = 16_384  # rows x trees walked at once: small enough to stay in the CPU's cache


class Tree(NamedTuple):
    """One tree's nodes, root first. A row goes left if `row[feature] <= threshold`."""

    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in one set of arrays, breadth first, the right child after the left."""

    roots: np.ndarray
    left: np.ndarray  # a leaf points to itself, behind an infinite threshold
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def from_trees(cls, trees: Sequence[Tree]) -> Forest:
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
        parts = [_breadth_first(tree, root) for tree, root in zip(trees, roots, strict=True)]
        return cls(roots, *(np.concatenate(column) for column in zip(*parts, strict=True)))

    @classmethod
    def from_sklearn(cls, model: Any) -> Forest:
        """A fitted random forest: a regressor, or a binary classifier's second class."""
        trees = []
        for nodes in (estimator.tree_ for estimator in model.estimators_):
            values = nodes.value[:, 0]
            value = values[:, 1] / values.sum(axis=1) if values.shape[1] == 2 else values[:, 0]
            links = nodes.children_left, nodes.children_right
            trees.append(Tree(*links, nodes.feature, nodes.threshold, value))
        return cls.from_trees(trees)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_features: int) -> Forest:
        """The inverse of `to_arrays`. Raises ValueError unless the arrays are sound trees."""
        forest = cls(**{field.name: np.asarray(arrays[field.name]) for field in fields(cls)})
        if not forest._is_sound(n_features):
            raise ValueError("its arrays do not form trees")
        return forest

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The mean over trees. Like scikit-learn's forests, it compares features in float32."""
        return self.total(rows.astype(np.float32)) / len(self.roots)

    def total(self, rows: np.ndarray) -> np.ndarray:
        """The sum over trees of the leaf that each row reaches."""
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        totals = np.empty(len(rows))
        step = max(1, _CELLS_PER_BLOCK // len(self.roots))
        for start in range(0, len(rows), step):
            totals[start : start + step] = self._leaves(rows[start : start + step]).sum(axis=1)
        return totals

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        row_starts = np.arange(0, rows.size, rows.shape[1]).repeat(len(self.roots))
        nodes = np.tile(self.roots, len(rows))
        for _ in range(self._depth):
            cells = self.feature.take(nodes)
            cells += row_starts
            goes_right = rows.take(cells) > self.threshold.take(nodes)
            nodes = self.left.take(nodes)
            nodes += goes_right
        return self.value.take(nodes).reshape(len(rows), -1)

    @cached_property
    def _depth(self) -> int:
        depth, nodes = 0, self.roots
        while len(children := self.left[nodes][self.left[nodes] != nodes]):
            depth, nodes = depth + 1, np.union1d(children, children + 1)
        return depth

    def _is_sound(self, n_features: int) -> bool:
        nodes = np.arange(self.left.size)
        per_node = self.left, self.feature, self.threshold, self.value
        if any(array.shape != nodes.shape for array in per_node) or self.roots.ndim != 1:
            return False
        if "".join(array.dtype.kind for array in (self.roots, *per_node)) != "iiiff":
            return False
        leaf = (self.left == nodes) & (self.threshold == np.inf)
        fork = (self.left > nodes) & (self.left < len(nodes) - 1)
        known_feature = (self.feature >= 0) & (self.feature < n_features)
        sound = (leaf | fork) & known_feature & np.isfinite(self.value)
        return bool(len(self.roots) and np.isin(self.roots, nodes).all() and sound.all())


def _breadth_first(tree: Tree, root: int) -> tuple[np.ndarray, ...]:
    order = [0]
    for node in order:
        if tree.left[node] >= 0:
            order += [tree.left[node], tree.right[node]]
    fork = tree.left[order] >= 0
    return (
        root + np.where(fork, 2 * np.cumsum(fork) - 1, np.arange(len(order))),
        np.where(fork, tree.feature[order], 0).astype(np.int64),
        np.where(fork, tree.threshold[order], np.inf),
        np.where(fork, 0.0, tree.value[order]),
    )
