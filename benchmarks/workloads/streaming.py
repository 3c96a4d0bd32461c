"""Programs whose speed on a GPU is that of its memory, with the most that each may move."""

import math
from dataclasses import dataclass

from ..frontends.ir_layers import Argument, Step
from .layers import Shape

_BYTES = {"f32": 4, "i64": 8}


@dataclass(frozen=True)
class Streaming:
    step: Step
    # Each operand read once, and each result written once.
    least_bytes: int
    # As a multiple of that, and in launches.
    most_traffic: float = math.inf
    most_launches: float = math.inf

    @property
    def depends_on_data(self) -> bool:
        """Then a sample of the blocks would not do what they all do."""
        return any(op in self.step.ir for op in ("nn.gather", "sampler"))


def _type(argument: Argument) -> str:
    return f"tensor<{''.join(f'{n}x' for n in argument.shape)}{argument.element}>"


def _floats(*shape: int) -> Argument:
    return Argument(shape, "f32", spread=1)


def _program(
    body: str, arguments: list[Argument], results: list[Argument], unread: int, **limits: float
) -> Streaming:
    """`body` gives `%r`, without the first `unread`."""
    types, made = list(map(_type, arguments)), ", ".join(map(_type, results))
    declared = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types))
    returned = ", ".join(f"%r#{n}" for n in range(len(results)))
    ir = f"func.func @main({declared}) -> ({made}) {{\n{body}\n"
    ir += f"return {returned} : {made}\n}}\n"
    least = sum(math.prod(x.shape) * _BYTES[x.element] for x in (*arguments[unread:], *results))
    return Streaming(Step(ir, arguments, len(results)), least, **limits)


def _forward(op: str, arguments: list[Argument], result: Argument, **limits: float) -> Streaming:
    types = ", ".join(map(_type, arguments))
    return _program(f"%r:1 = {op} : ({types}) -> {_type(result)}", arguments, [result], 0, **limits)


def _gradient(
    op: str, arguments: list[Argument], result: Argument, wanted: int, unread: int, limit: float
) -> Streaming:
    """Of the first `wanted` arguments. The cotangent comes last."""
    types, output = [_type(x) for x in arguments], _type(result)
    bindings = ", ".join(f"%b{n} = %a{n} : {types[n]}" for n in range(wanted))
    for n in range(wanted):
        op = op.replace(f"%a{n}", f"%b{n}")
    head = f"nn.vjp ({bindings}) cotangents(%a{len(arguments)}) -> ({output})"
    body = f"""%y, %r:{wanted} = {head} {{
      %z = {op} : ({", ".join(types)}) -> {output}
      nn.yield %z : {output}
    }}"""
    return _program(body, [*arguments, result], arguments[:wanted], unread, most_traffic=limit)


def _row_programs(shape: Shape) -> dict[str, Streaming]:
    x, vector, size = _floats(*shape), _floats(shape[-1]), "x".join(map(str, shape))
    programs = {}
    for name, op, arguments in (
        ("softmax", "nn.softmax %a0", [x]),
        ("layer norm", "nn.layer_norm %a0, %a1, %a2 begin_norm_axis = -1", [x, vector, vector]),
    ):
        programs[f"{name}, {size}"] = _forward(op, arguments, x, most_traffic=1.3)
        programs[f"{name} gradient, {size}"] = _gradient(op, arguments, x, len(arguments), 0, 1.3)
    return programs


def _embedding(rows: int, width: int, tokens: int) -> Streaming:
    arguments = [_floats(rows, width), Argument((tokens,), "i64", classes=rows)]
    return _gradient("nn.gather %a0, %a1", arguments, _floats(tokens, width), 1, 1, 4)


def _sampler(batch: int, channels: int, side: int, limit: float = 4) -> Streaming:
    image, grid = _floats(batch, channels, side, side), _floats(batch, 2, side, side)
    return _gradient("nn.spatial_transformer_sampler %a0, %a1", [image, grid], image, 1, 1, limit)


def programs() -> dict[str, Streaming]:
    line, keys = _floats(2**18), Argument((2**17,), "i64", classes=2**30)
    return {
        **_row_programs((8192, 128)),
        **_row_programs((512, 1000)),
        **_row_programs((2048, 4096)),
        "embedding gradient, 8192 tokens of 50000x512": _embedding(50_000, 512, 8192),
        "embedding gradient, 32768 tokens of 1000x64": _embedding(1000, 64, 32768),
        "sampler's image gradient, 128x1x28x28": _sampler(128, 1, 28),
        "sampler's image gradient, 32x3x32x32": _sampler(32, 3, 32),
        # The taps of one image no longer fit in a block, so they are sorted in memory.
        "sampler's image gradient, 2x32x64x64": _sampler(2, 32, 64, limit=math.inf),
        "sampler's image gradient, 1x3x224x224": _sampler(1, 3, 224, limit=math.inf),
        "cumsum, 1 MiB": _forward("nn.cumsum %a0", [line], line, most_launches=3),
        "sort, 1 MiB": _forward("nn.sort %a0", [keys], keys, most_launches=4),
    }
