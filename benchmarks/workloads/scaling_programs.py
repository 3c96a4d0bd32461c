"""Gradients whose size or cost must not follow some parameter of the program."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..frontends.ir_layers import Argument, Step
from .layers import Shape


def tensor(*shape: int | str, element: str = "f32") -> str:
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{element}>"


SCALAR = tensor()


@dataclass(frozen=True)
class Batch:
    size: int
    is_dynamic: bool = False

    def of(self, *shape: int, element: str = "f32") -> str:
        return tensor("?" if self.is_dynamic else self.size, *shape, element=element)


def gradient(
    data: Sequence[tuple[str, Argument]], weights: Sequence[Shape], body: str, callees: str = ""
) -> Step:
    """`body` computes %loss from the data %x0, %x1, ... and the weights %w0, %w1, ..."""
    types = [tensor(*shape) for shape in weights]
    declared = [f"%x{i}: {type_}" for i, (type_, _) in enumerate(data)]
    declared += [f"%weight{i}: {type_}" for i, type_ in enumerate(types)]
    bindings = ", ".join(f"%w{i} = %weight{i} : {type_}" for i, type_ in enumerate(types))
    count = len(weights) + 1
    results = ", ".join([SCALAR, *types])
    ir = f"""{callees}
func.func @main({", ".join(declared)}) -> ({results}) {{
  %results:{count} = nn.grad ({bindings}) -> ({SCALAR}) {{{body}
    nn.yield %loss : {SCALAR}
  }}
  return {", ".join(f"%results#{i}" for i in range(count))} : {results}
}}
"""
    parameters = [Argument(shape, "f32", spread=0.05) for shape in weights]
    return Step(ir, [*(argument for _, argument in data), *parameters], count)


def noise(batch: Batch, *shape: int) -> tuple[str, Argument]:
    return batch.of(*shape), Argument((batch.size, *shape), "f32", spread=1)


def classifier(
    batch: Batch, sample: Shape, classes: int, weights: Sequence[Shape], body: str
) -> Step:
    """`body` computes %logits."""
    labels = batch.of(element="i64")
    data = [noise(batch, *sample), (labels, Argument((batch.size,), "i64", classes=classes))]
    body += f"""
    %losses = nn.cross_entropy %logits, %x1 : ({batch.of(classes)}, {labels}) -> {batch.of()}
    %loss = nn.mean %losses : ({batch.of()}) -> {SCALAR}"""
    return gradient(data, weights, body)


def conv_lstm(batch: Batch, frames: int, side: int, width: int, checkpoint: bool = False) -> Step:
    """The loss is on the last state. Frames and states have `width` channels."""
    weights = [(4 * width, 2 * width, 3, 3), (4 * width,)]
    video, state = batch.of(frames, side, side, width), batch.of(side, side, width)
    body = f"""
    %all, %h, %c = nn.conv_lstm %x0, %w0, %w1 {"{nn.checkpoint}" if checkpoint else ""}
        : ({video}, {tensor(*weights[0])}, {tensor(*weights[1])}) -> ({video}, {state}, {state})
    %square = arith.mulf %h, %h : {state}
    %loss = nn.sum %square : ({state}) -> {SCALAR}"""
    return gradient([noise(batch, frames, side, side, width)], weights, body)


def matrix_recurrence(steps: int, width: int) -> Step:
    """h = tanh(h W + x), with one W for all the steps."""
    row, matrix = tensor(1, width), tensor(width, width)
    body = f"""
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %steps = arith.constant {steps} : index
    %last = scf.for %t = %zero to %steps step %one iter_args(%h = %x0) -> {row} {{
      %product = nn.matmul %h, %w0 : ({row}, {matrix}) -> {row}
      %sum = arith.addf %product, %x0 : {row}
      %next = math.tanh %sum : {row}
      scf.yield %next : {row}
    }}
    %loss = nn.sum %last : ({row}) -> {SCALAR}"""
    return gradient([noise(Batch(1), width)], [(width, width)], body)


def branching_calls(levels: int) -> Step:
    """Each level calls the one below from both branches, so there are 2^levels paths."""
    vector = tensor(8)
    signature = f"({vector}) -> {vector}"
    callees = f"""
func.func private @level0(%x: {vector}) -> {vector} {{
  %y = math.tanh %x : {vector}
  return %y : {vector}
}}"""
    for level in range(1, levels + 1):
        callees += f"""
func.func private @level{level}(%x: {vector}) -> {vector} {{
  %position = arith.constant {level % 8} : index
  %threshold = arith.constant 0.5 : f32
  %element = tensor.extract %x[%position] : {vector}
  %is_large = arith.cmpf ogt, %element, %threshold : f32
  %y = scf.if %is_large -> {vector} {{
    %sine = math.sin %x : {vector}
    %below = func.call @level{level - 1}(%sine) : {signature}
    scf.yield %below : {vector}
  }} else {{
    %below = func.call @level{level - 1}(%x) : {signature}
    %cosine = math.cos %below : {vector}
    scf.yield %cosine : {vector}
  }}
  return %y : {vector}
}}"""
    body = f"""
    %y = call @level{levels}(%w0) : {signature}
    %loss = nn.sum %y : ({vector}) -> {SCALAR}"""
    return gradient([], [(8,)], body, callees)


def cnn(batch: Batch, side: int, width: int) -> Step:
    """Two 3x3 convolutions with a max pool between them, and a linear layer."""
    weights = [(width, 3, 3, 3), (2 * width, width, 3, 3), (2 * width, 10)]
    first, second, last = (tensor(*shape) for shape in weights)
    image, large = batch.of(3, side, side), batch.of(width, side, side)
    pooled, small = (batch.of(channels, side // 2, side // 2) for channels in (width, 2 * width))
    features = batch.of(2 * width)
    body = f"""
    %0 = nn.conv %x0, %w0 padding = [1, 1, 1, 1] : ({image}, {first}) -> {large}
    %1 = nn.relu %0 : {large}
    %2 = nn.max_pool %1 window = [2, 2] : ({large}) -> {pooled}
    %3 = nn.conv %2, %w1 padding = [1, 1, 1, 1] : ({pooled}, {second}) -> {small}
    %4 = nn.relu %3 : {small}
    %5 = nn.mean %4 axes = [2, 3] : ({small}) -> {features}
    %logits = nn.matmul %5, %w2 : ({features}, {last}) -> {batch.of(10)}"""
    return classifier(batch, (3, side, side), 10, weights, body)


def mlp(batch: Batch, width: int) -> Step:
    """Two hidden layers, each with a GELU."""
    weights = [(width, width), (width, width), (width, 10)]
    hidden, square = batch.of(width), tensor(width, width)
    body = f"""
    %0 = nn.matmul %x0, %w0 : ({hidden}, {square}) -> {hidden}
    %1 = nn.gelu %0 : {hidden}
    %2 = nn.matmul %1, %w1 : ({hidden}, {square}) -> {hidden}
    %3 = nn.gelu %2 : {hidden}
    %logits = nn.matmul %3, %w2 : ({hidden}, {tensor(width, 10)}) -> {batch.of(10)}"""
    return classifier(batch, (width,), 10, weights, body)
