"""Where the backend reaches into Dynamo. What it changes holds only while Dynamo traces for it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, Protocol
from unittest.mock import patch

import torch
from torch._dynamo import convert_frame, variables
from torch._dynamo.backends.distributed import DDPOptimizer
from torch._dynamo.code_context import code_context
from torch._dynamo.eval_frame import reset_code
from torch._dynamo.exc import (
    TensorifyScalarRestartAnalysis,
    TorchDynamoException,
    Unsupported,
    unimplemented,
)
from torch._dynamo.output_graph import OutputGraph
from torch._dynamo.symbolic_convert import InliningInstructionTranslator, InstructionTranslator
from torch._subclasses import fake_tensor
from torch._subclasses.meta_utils import MetaTensorDescriber
from torch.utils._sympy.symbol import make_symbol

from ...errors import Error
from . import inlined
from .extents import run_with_symbolic_sizes
from .transforms import is_in_forward_mode, is_under_functorch

_MOST_FOLDED = 256

DynamoError = TorchDynamoException
mark_dynamic = torch._dynamo.maybe_mark_dynamic


class Listener(Protocol):
    def recompiled(self, code: CodeType, reason: str) -> None: ...
    def broke(self, reason: str, stack: list[traceback.FrameSummary]) -> None: ...
    def gave_up(self, code: CodeType, reason: str, keeps_changing: bool) -> None: ...


class _Tracing(threading.local):
    is_for_backend = False
    is_for_export = False


_tracing = _Tracing()


def is_tracing_for_backend() -> bool:
    return _tracing.is_for_backend


def _allow_transforms(translator: Any) -> None:
    """Replaces Dynamo's refusal to trace under a transform, which runs before each trace."""
    mode = translator.output.fake_mode
    dispatch, aten = mode.dispatch, torch.ops.aten

    def with_real_zeros(op: Any, *args: Any) -> Any:
        # Forward mode's zeros without memory fail among fake tensors.
        return dispatch(
            aten.zeros.default if op is aten._efficientzerotensor.default else op, *args
        )

    mode.dispatch = with_real_zeros


_describe = MetaTensorDescriber.describe_tensor


def _describe_without_base(self: Any, tensor: torch.Tensor, **options: Any) -> Any:
    """Dynamo cannot fake a view under a transform. The backend meets the real one anyway."""
    description = _describe(self, tensor, **options)
    if not description.is_functorch_wrapped:
        return description
    return dataclasses.replace(description, is_view=False, base=None, creation_meta=None)


_call_method = variables.TensorVariable.call_method


def _call_method_of_leaf(self: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Dynamo would break the graph at an input's `requires_grad_`, before the gradient by it."""
    if name != "requires_grad_" or not self.source:
        return _call_method(self, tx, name, args, kwargs)
    wanted = all(x.as_python_constant() for x in (*args, *kwargs.values()))
    fake = self.as_proxy().node.meta["example_value"]
    if not (wanted and fake.is_floating_point()) or fake.requires_grad:
        return _call_method(self, tx, name, args, kwargs)
    tx.output.create_proxy("call_method", "requires_grad_", (self.as_proxy(),), {})
    fake.requires_grad_()
    self.requires_grad = True
    return self


_call_torch = variables.TorchInGraphFunctionVariable.call_function


def _call_torch_apart_from_numpy(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
    """Dynamo holds an array as a tensor, which must not come to require gradients with its copy."""
    if _tracing.is_for_export and (own := inlined.DERIVATIVES.get(self.value)):
        return variables.UserFunctionVariable(own).call_function(tx, args, kwargs)
    result = _call_torch(self, tx, args, kwargs)
    converts = any(self.value is x for x in (torch.as_tensor, torch.asarray, torch.from_numpy))
    if converts and any(isinstance(x.realize(), variables.NumpyNdarrayVariable) for x in args):
        return result if result.requires_grad else result.call_method(tx, "detach", [], {})
    return result


def _hiding_tangents() -> list[Any]:
    """Fake tensors have no tangents. The backend keeps them, but traced code must not look."""
    wrap = variables.builder.VariableBuilder._wrap

    def wrap_primal(self: Any, value: Any) -> Any:
        with torch.autograd.forward_ad._set_fwd_grad_enabled(False):
            return wrap(self, value)

    def call(self: Any, tx: Any, args: Any, kwargs: Any) -> Any:
        if getattr(self.value, "__name__", None) == "_unpack_dual":
            explanation = "the tangent comes from outside the compiled function"
            unimplemented(gb_type="unpack_dual", context="", explanation=explanation, hints=[])
        return _call_torch_apart_from_numpy(self, tx, args, kwargs)

    return [
        patch.object(variables.builder.VariableBuilder, "_wrap", wrap_primal),
        patch.object(variables.TorchInGraphFunctionVariable, "call_function", call),
    ]


_wrap_output = variables.builder.handle_traced_output


def _wrap_folded_output(example: Any, tx: Any, proxy: Any, *args: Any, **kwargs: Any) -> Any:
    """Dynamo expects `int(tensor)` to be unknown."""
    target = proxy.node.target
    is_conversion = target is torch.sym_int or getattr(target, "method", None) == "item"
    if type(example) is not int or not is_conversion:
        return _wrap_output(example, tx, proxy, *args, **kwargs)
    tx.output.remove_node(proxy.node)
    return variables.ConstantVariable.create(example)


_tracing_states = variables.torch.tracing_state_functions


def _tracing_states_for_leaves() -> dict[Any, Any]:
    """Libraries skip `requires_grad_()` when compiled, for Dynamo's sake. Here they need not."""
    states: dict[Any, Any] = _tracing_states()
    if "requires_grad_" in next(traced_frames()).co_names:
        return {**states, torch.compiler.is_compiling: False}
    return states


_run_node = torch._dynamo.utils.run_node
StandIns = Callable[[Any], Callable[..., Any] | None]


def _run_stand_in(
    find: StandIns,
    takes_whole_steps: bool,
    tracer: Any,
    node: Any,
    args: Any,
    kwargs: Any,
    module: Any,
) -> Any:
    def run(args: Any, kwargs: Any) -> Any:
        if stand_in := find(node.target):
            with contextlib.suppress(Error):
                return stand_in(*args, **kwargs)
        return _run_node(tracer, node, args, kwargs, module)

    if takes_whole_steps and node.op in ("call_function", "call_method"):
        return run_with_symbolic_sizes(node.target, run, args, kwargs)
    return run(args, kwargs)


def _inlining_blocks() -> list[Any]:
    """`torch.export` writes a `with` block as an op that holds a graph."""

    def inline(function: Any) -> Any:
        return lambda _, *call: variables.UserFunctionVariable(function).call_function(*call)

    ops = variables.higher_order_ops
    return [
        patch.object(kind, "call_function", inline(function))
        for kind, function in (
            (ops.WrapWithSetGradEnabledHigherOrderVariable, inlined.with_grad_mode),
            (ops.WrapWithAutocastHigherOrderVariable, inlined.with_autocast),
        )
    ]


@contextlib.contextmanager
def _adapted(
    takes_whole_steps: bool, listener: Listener, stand_ins: StandIns, code: CodeType
) -> Iterator[None]:
    find_reasons = convert_frame.get_and_maybe_log_recompilation_reasons
    compile_subgraph, reasons = OutputGraph.compile_subgraph, ["its guards failed"]

    def note_recompilation(*args: Any, **kwargs: Any) -> Any:
        found = find_reasons(*args, **kwargs)
        reasons.extend(found[:1])
        listener.recompiled(code, reasons[-1])
        return found

    def note_break(self: Any, tx: Any, reason: Any, *args: Any, **kwargs: Any) -> Any:
        if reason.graph_break:
            listener.broke(reason.reason, reason.user_stack)
        return compile_subgraph(self, tx, reason, *args, **kwargs)

    changes: list[Any] = [
        patch.object(_tracing, "is_for_backend", True),
        patch.object(convert_frame, "get_and_maybe_log_recompilation_reasons", note_recompilation),
        patch.object(OutputGraph, "compile_subgraph", note_break),
        patch.object(InstructionTranslator, "_throw_if_in_functorch", _allow_transforms),
        patch.object(MetaTensorDescriber, "describe_tensor", _describe_without_base),
        patch.object(
            variables.TorchInGraphFunctionVariable, "call_function", _call_torch_apart_from_numpy
        ),
        # This guards against a loss in AOTAutograd, which the backend does not use.
        patch.object(OutputGraph, "_check_requires_grad_intermediate_outputs", lambda *_: None),
        torch._dynamo.config.patch(allow_rnn=True),
        patch.object(
            torch._dynamo.utils,
            "run_node",
            functools.partial(_run_stand_in, stand_ins, takes_whole_steps),
        ),
        # Extents that happen to be equal need not stay so.
        torch.fx.experimental._config.patch(use_duck_shape=False),
        *_inlining_blocks(),
        patch.object(
            InliningInstructionTranslator, "get_globals_source_and_value", _find_global_of_any_scope
        ),
    ]
    if is_in_forward_mode() and not is_under_functorch():
        changes += _hiding_tangents()
    if takes_whole_steps:
        changes += [
            patch.object(variables.TensorVariable, "call_method", _call_method_of_leaf),
            patch.object(variables.torch, "tracing_state_functions", _tracing_states_for_leaves),
            # An offset that NumPy sums from a list is then a constant, and not unknown data.
            patch.object(fake_tensor, "CONSTANT_NUMEL_LIMIT", _MOST_FOLDED),
            patch.object(variables.builder, "handle_traced_output", _wrap_folded_output),
            torch._dynamo.config.patch(
                trace_autograd_ops=True,
                capture_dynamic_output_shape_ops=True,
                capture_scalar_outputs=True,
            ),
        ]
    with contextlib.ExitStack() as stack:
        for change in changes:
            stack.enter_context(change)
        try:
            yield
        except Unsupported as error:
            keeps_changing = "recompile limit" in str(error).lower()
            listener.gave_up(code, reasons[-1] if keeps_changing else str(error), keeps_changing)
            raise


def _innermost_compiler(compiler: Any) -> Any:
    while inner := getattr(compiler, "_torchdynamo_orig_backend", None):
        compiler = inner
    return getattr(compiler, "compiler_fn", compiler)


def adapt_to(backends: dict[Any, bool], listener: Listener, stand_ins: StandIns) -> None:
    """Takes each of the backend's entry points, with whether it captures whole steps."""
    compile_frame = convert_frame._compile
    variables.TorchInGraphFunctionVariable._get_handlers()

    @functools.wraps(compile_frame)
    def adapted(code: CodeType, *args: Any, **kwargs: Any) -> Any:
        compiler = _innermost_compiler(args[4])
        if isinstance(splitter := getattr(compiler, "__self__", None), DDPOptimizer):
            compiler = _innermost_compiler(splitter.backend_compile_fn)
        for backend, takes_whole_steps in backends.items():
            if compiler is backend:
                if takes_whole_steps and isinstance(splitter, DDPOptimizer):
                    # A cut at each bucket would part the model from a gradient inside it.
                    splitter.first_bucket_cap = splitter.bucket_bytes_cap = sys.maxsize
                with _adapted(takes_whole_steps, listener, stand_ins, code):
                    return compile_frame(code, *args, **kwargs)
        return compile_frame(code, *args, **kwargs)

    convert_frame._compile = adapted


_find_global = InliningInstructionTranslator.get_globals_source_and_value


def _find_global_of_any_scope(self: Any, name: str) -> Any:
    """Dynamo would import the module of an inlined function, though `exec` may have made it."""
    scope = self.f_globals
    module = scope.get("__name__")
    if module is None or getattr(sys.modules.get(module), "__dict__", None) is scope:
        return _find_global(self, name)
    # The one kind of name that it does not try to import.
    scope["__name__"] = "namedtuple_"
    try:
        return _find_global(self, name)
    finally:
        scope["__name__"] = module


@contextlib.contextmanager
def tracing_once(function: Any) -> Iterator[None]:
    """For an export: only marked extents vary, and a branch on one of 0 or 1 leaves a guard."""

    def format_frame(frame: traceback.FrameSummary, **_: Any) -> str:
        """PyTorch's own would shorten the file of a guard."""
        return f'File "{frame.filename}", line {frame.lineno}'

    def make_size(*args: Any, positive: bool | None = None, **options: Any) -> Any:
        """Of a positive symbol, SymPy would decide `n == 0` unseen."""
        return make_symbol(*args, **options, **({"nonnegative": True} if positive else {}))

    def stay_silent(*_: Any) -> Any:
        return variables.ConstantVariable.create(None)

    ignored = {*torch._dynamo.config.ignore_logging_functions, print, warnings.warn}
    with (
        patch.object(_tracing, "is_for_export", True),
        patch.object(variables.misc.LoggingLoggerVariable, "call_method", stay_silent),
        torch._dynamo.config.patch(ignore_logging_functions=ignored),
        patch.object(torch.fx.experimental.symbolic_shapes, "format_frame", format_frame),
        patch.object(torch.fx.experimental.symbolic_shapes, "make_symbol", make_size),
        torch._dynamo.config.patch(specialize_float=True, specialize_int=True),
        torch.fx.experimental._config.patch(backed_size_oblivious=True),
    ):
        try:
            yield
        finally:
            reset_code(function.__code__)


def restart_tracing() -> None:
    """The one request to start again that Dynamo takes from a backend."""
    InstructionTranslator.current_tx().speculation_log.clear()
    raise TensorifyScalarRestartAnalysis


def traced_code() -> list[CodeType]:
    """The functions that Dynamo has entered so far, in order. Empty outside a trace."""
    context = torch._guards.TracingContext.try_get()
    return list(context.traced_code) if context else []


def restore_source_lines(graph: torch.fx.Graph) -> None:
    """A node that was traced from a `GraphModule` gets the stack that the module's node has."""
    modules = {
        code.co_filename: (code.co_firstlineno, module, list(module.graph.nodes))
        for code in traced_code()
        if code_context.has_context(code)
        if (module := code_context.get_context(code).get("orig_graphmodule", lambda: None)())
    }
    for node in graph.nodes if modules else ():
        frames = re.findall(r'File "(.+)", line (\d+)', node.stack_trace or "")
        if frames and frames[-1][0] in modules:
            first, module, nodes = modules[frames[-1][0]]
            position = module._lineno_map.get(int(frames[-1][1]) - first)
            if position is not None and nodes[position].stack_trace:
                node.stack_trace = nodes[position].stack_trace


def traced_frames() -> Iterator[CodeType]:
    """The functions that Dynamo is in the middle of, from the innermost."""
    frame = InstructionTranslator.current_tx().output.current_tx
    while frame:
        yield frame.f_code
        frame = getattr(frame, "parent", None)


def watch_functions(around: Callable[[Any], contextlib.AbstractContextManager[None]]) -> None:
    """Dynamo will trace each call of an `autograd.Function` within `around(its class)`."""
    trace = variables.AutogradFunctionVariable.call_apply

    def watched(self: Any, *args: Any, **kwargs: Any) -> Any:
        with around(self.fn_cls):
            return trace(self, *args, **kwargs)

    variables.AutogradFunctionVariable.call_apply = watched


def watch_grad_mode(notify: Callable[[], None]) -> None:
    """Calls `notify` whenever traced code sets or reads the grad mode: Dynamo then guards on it."""
    guard = variables.GradModeVariable._guards_singleton

    class Watched:
        def __get__(self, instance: object, owner: type) -> Any:
            notify()
            return guard

    variables.GradModeVariable._guards_singleton = Watched()
