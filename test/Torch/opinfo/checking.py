"""Compiles cases in batches, and compares each with eager."""

import functools
import operator
import re
from collections import Counter
from dataclasses import dataclass, field, replace

import torch
from capturing import capture_nodes
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from nn_mlir.torch import UnsupportedError, backend
from nn_mlir.torch._capture.walk import Cuts
from nn_mlir.torch._lowerings import registry
from nn_mlir.torch._runtime.tensors import why_foreign

from .cases import FORMS, Outcome, cases_of, differentiate, is_inexact, tolerances_of, widened
from .refusals import kind_of

VERDICTS = ("passed", "rounded", "random", "unsupported", "failed")

# Each program has a fixed cost, but a large one takes longer to compile than its parts.
_BATCH = 24

# Eager chooses these only for CUDA tensors. test_cuda_capture.py covers them.
_GPU_ONLY = {
    "_fused_rms_norm",
    *(f"_scaled_dot_product_{kind}_attention" for kind in ("cudnn", "efficient", "flash")),
}

_reached = set()


def claimed_ops():
    ops = (op for op in registry.RULES if op.namespace != "nn_mlir")
    return {op.overloadpacket.__name__ for op in ops} - _GPU_ONLY


@functools.cache
def _watch_registry():
    def watched(op, function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            _reached.add(op.overloadpacket.__name__)
            return function(*args, **kwargs)

        return call

    for op, rule in registry.RULES.items():
        registry.RULES[op] = replace(rule, function=watched(op, rule.function))


@dataclass
class Report:
    """What became of one OpInfo's samples in one dtype."""

    counts: Counter = field(default_factory=Counter)
    # How many of the samples that agree with eager had their gradients compared.
    differentiated: int = 0
    left_out: int = 0
    refusals: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)
    # The ATen ops in the programs that ran.
    reached: list = field(default_factory=list)

    def refuse(self, reason):
        self.counts["unsupported"] += 1
        self.refusals[reason] += 1

    def fail(self, case, reason):
        self.counts["failed"] += 1
        self.failures.append(f"sample {case.number}, {case.summary}: {' '.join(reason.split())}")


def _symbolic(tensors):
    """Examples as Dynamo gives them once all extents have changed."""
    mode = FakeTensorMode(shape_env=ShapeEnv())
    return [mode.from_tensor(x.detach().clone(), static_shapes=False) for x in tensors]


def _graph_of(cases, arguments):
    """Like one of Dynamo's, with a call for each case."""
    graph, outputs = torch.fx.Graph(), []

    def with_example(node, value):
        node.meta["example_value"] = value
        return node

    if cases[0].is_dynamic:
        arguments = list(map(_symbolic, arguments))
    inputs = [[with_example(graph.placeholder("x"), x) for x in each] for each in arguments]
    for case, operands in zip(cases, inputs, strict=True):
        results = case.expected.values[: len(case.expected.values) - len(operands)]
        call = with_example(graph.call_function(case.function, tuple(operands)), results)
        outputs.append(
            [
                with_example(graph.call_function(operator.getitem, (call, position)), result)
                for position, result in enumerate(results)
            ]
        )
    graph.output(outputs)
    return graph


class _Module:
    """All that the backend reads of a GraphModule, whose code would take time to generate."""

    def __init__(self, graph):
        self.graph = graph


def _refusal(case):
    """Why strict mode refuses the case, found without compiling it."""
    tensors = case.arguments()
    graph = _graph_of([case], [tensors])
    operands = dict(zip(graph.find_nodes(op="placeholder"), tensors, strict=True))
    body = [node for node in graph.nodes if node.op == "call_function"]
    found = capture_nodes(body, operands)
    return next(iter(found.fallbacks.values()), None) if isinstance(found, Cuts) else None


def _run(cases):
    arguments = [case.arguments() for case in cases]
    flat = [x for each in arguments for x in each]
    compiled = backend(_Module(_graph_of(cases, arguments)), flat, options={"strict": True})
    _reached.clear()
    results = compiled(*flat)
    gradients = differentiate(list(zip(arguments, results, strict=True)), cases[0].order)
    return [
        Outcome([*outputs, *inputs], orders)
        for outputs, inputs, orders in zip(results, arguments, gradients, strict=True)
    ]


def _is_as_accurate(ours, eagers, exact, rtol, atol):
    """Whether the largest error is within the tolerance of twice eager's own."""
    is_finite = eagers.isfinite()
    if not torch.equal(ours.isfinite(), is_finite) or not is_finite.any():
        return False
    if not torch.allclose(ours[~is_finite], eagers[~is_finite], equal_nan=True):
        return False
    error, own = ((widened(x) - exact)[is_finite].abs().max() for x in (ours, eagers))
    return bool(error <= 2 * own + atol + rtol * exact[is_finite].abs().max())


def _judge(op, case, outcome):
    """Returns the verdict, or raises `AssertionError`."""
    verdict = "random" if case.is_random else "passed"
    exact = functools.cache(lambda: dict(case.in_double_precision().labelled()))
    for (label, ours), (_, eagers) in zip(
        outcome.labelled(), case.expected.labelled(), strict=True
    ):
        if ours is None and eagers is None:
            continue
        ours = torch.zeros_like(eagers) if ours is None else ours.detach()
        eagers = torch.zeros_like(ours) if eagers is None else eagers.detach()
        eagers = eagers if eagers.layout == torch.strided else eagers.to_dense()
        assert (ours.shape, ours.dtype) == (eagers.shape, eagers.dtype), f"the type of {label}"
        if label.startswith("gradient") and not label.endswith("order 1"):
            # At a singular point, eager's higher derivatives are NaN where ours may be finite.
            eagers = torch.where(eagers.isnan() & ours.isfinite(), ours, eagers)
        if case.is_random or torch.equal(ours, eagers):
            continue
        rtol, atol = tolerances_of(op, ours.dtype) if is_inexact(ours.dtype) else (0, 0)
        try:
            torch.testing.assert_close(ours, eagers, rtol=rtol, atol=atol, equal_nan=True)
        except AssertionError as error:
            is_narrow = is_inexact(ours.dtype) and ours.dtype != widened(ours).dtype
            if not (is_narrow and _is_as_accurate(ours, eagers, exact()[label], rtol, atol)):
                raise AssertionError(f"{label}: {error}") from None
            verdict = "rounded"
    return verdict


def _check_batch(op, cases, report, is_screened=False):
    try:
        outcomes = _run(cases)
    except Exception as error:
        if isinstance(error, UnsupportedError) and len(cases) == 1:
            report.refuse(re.sub(r"^cannot compile \w+: ", "", error.message))
        elif isinstance(error, UnsupportedError) and not is_screened:
            reasons = list(map(_refusal, cases))
            for reason in filter(None, reasons):
                report.refuse(reason)
            if rest := [case for case, reason in zip(cases, reasons, strict=True) if not reason]:
                _check_batch(op, rest, report, is_screened=True)
        elif len(cases) == 1:
            report.fail(cases[0], f"{type(error).__name__}: {error}")
        else:
            failed = report.counts["failed"]
            for half in (cases[: len(cases) // 2], cases[len(cases) // 2 :]):
                _check_batch(op, half, report, is_screened=True)
            if report.counts["failed"] == failed and not isinstance(error, UnsupportedError):
                report.fail(cases[0], f"only with the next {len(cases) - 1} samples: {error!r}")
        return
    report.reached = sorted({*report.reached, *_reached})
    for case, outcome in zip(cases, outcomes, strict=True):
        try:
            verdict = _judge(op, case, outcome)
        except AssertionError as error:
            report.fail(case, str(error))
            continue
        report.counts[verdict] += 1
        gradients = [x for order in case.expected.gradients for x in order if x is not None]
        report.differentiated += bool(gradients) and verdict != "random"


def check(op, dtype, order=1, most=None, expected=(), form="plain"):
    """Takes all of the op's samples, or `most` that are evenly spaced among them.

    A refusal fails unless its kind is `expected`. None stands for every kind.
    """
    _watch_registry()
    if op.name == "extra.weight_norm":
        order = 1  # Eager's second derivative fails gradgradcheck.
    cases, report, by_order = cases_of(op, dtype, order), Report(), {}
    if most and len(cases) > most:
        report.left_out = len(cases) - most
        cases = [cases[n * len(cases) // most] for n in range(most)]
    for case in filter(None, (FORMS[form](case) for case in cases)):
        values = case.expected.values
        if len(values) == len(case.tensors):
            report.refuse("it gives no tensor")
        elif reason := next(filter(None, map(why_foreign, values)), None):
            report.refuse(reason)
        else:
            by_order.setdefault(case.order, []).append(case)
    for group in by_order.values():
        for start in range(0, len(group), _BATCH):
            _check_batch(op, group[start : start + _BATCH], report)
    for reason, count in list(report.refusals.items()):
        if expected is not None and kind_of(reason) not in expected:
            report.counts += Counter(failed=count)
            report.counts -= Counter(unsupported=count)
            report.failures.append(f"{count} samples were refused unexpectedly: {reason}")
    return report
