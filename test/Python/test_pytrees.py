"""Containers of the user's, and what makes `jit` trace again."""

import copy
import dataclasses

import numpy as np
import pytest
from cases import assert_trees_close

import nn_mlir as nn

X = np.array([1.0, 2.0, 3.0])


@nn.tree.register_dataclass
@dataclasses.dataclass
class Layer:
    w: object
    power: float = dataclasses.field(default=2, metadata={"static": True})


class Box:
    def __init__(self, item):
        self.item = item


nn.tree.register_pytree_node(Box, lambda box: ([box.item], None), lambda _, items: Box(*items))


@dataclasses.dataclass(frozen=True)
class Unregistered:
    value: object


def test_registered_classes_are_nests_everywhere(tmp_path):
    identity = nn.custom_vjp(lambda layer: layer)
    identity.defvjp(lambda layer: (layer, None), lambda _, cotangent: (cotangent,))

    def loss(box):
        layer, _ = nn.scan(lambda layer, _: (identity(layer), None), box.item, length=2)
        return (layer.w**layer.power * nn.stop_gradient(box).item.w).sum()

    optimizer = nn.sgd(1, momentum=0.5)
    step = nn.jit(lambda box, state: optimizer.update(box, nn.grad(loss)(box), state)[0])
    for power in (2, 3):
        box = Box(Layer(X, power))
        new = step(box, optimizer.init(box)).item
        assert_trees_close((new.w, new.power), (X - power * X**power, power))
    assert_trees_close(nn.tree.leaves(nn.tree.map(np.add, box, box)), [2 * X])

    nn.save_weights(tmp_path / "weights", [Layer(X)])
    assert_trees_close(nn.load_weights(tmp_path / "weights")[0]["w"], X)
    assert_trees_close(nn.load_weights(tmp_path / "weights", like=[Layer(0 * X)])[0].w, X)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.jit(lambda x: x.value)(Unregistered(X)),
        lambda: nn.grad(lambda x: (x, Unregistered(x)), has_aux=True)(1.0),
        lambda: nn.grad(lambda x: nn.stop_gradient(Unregistered([x])).value[0])(1.0),
    ],
)
def test_an_unregistered_class_is_refused(call):
    with pytest.raises(nn.TraceError, match="register_dataclass"):
        call()


def test_a_checkpoint_may_be_given_any_object():
    square = nn.checkpoint(lambda x: x.value**2)
    assert nn.grad(lambda x: square(Unregistered(x)))(3.0) == 6


@pytest.mark.parametrize("keys", [("a", "b"), (1, 2)])
def test_a_function_sees_each_dict_in_its_own_order(keys):
    first = nn.jit(lambda items: next(iter(items.values())))
    items = dict(zip(keys, (5, 6), strict=True))
    assert (first(items), first(dict(reversed(items.items())))) == (5, 6)


def test_equal_static_values_that_trace_differently():
    divide = nn.jit(lambda x, options: x / options.value, static_argnums=1)
    assert [divide(1, Unregistered(zero)) for zero in (0.0, -0.0)] == [np.inf, -np.inf]
    power = nn.jit(lambda layer: layer.w**layer.power)
    assert [power(Layer(2, n)).dtype for n in (1, 1.0)] == [np.int64, np.float64]
    with pytest.raises(nn.TraceError, match="must be hashable"):
        power(Layer(2, [1]))
    assert copy.deepcopy([power])[0] is power
