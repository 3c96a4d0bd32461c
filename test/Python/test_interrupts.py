"""Signals during a call, which would otherwise take hours, and during a compilation."""

import contextlib
import functools
import os
import signal
import threading

import numpy as np
import pytest

from nn_mlir import _progress
from nn_mlir.program import Program

FOREVER = 2**62


def counting(body, type):
    return f"""
    func.func @main(%x: {type}, %n: index) -> {type} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> {type} {{
        %b = {body}
        scf.yield %b : {type}
      }}
      return %y : {type}
    }}"""


WHILE = """
func.func @main(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:2 = scf.while (%a = %x, %i = %c0) : (f32, index) -> (f32, index) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %a, %i : f32, index
  } do {
  ^body(%a: f32, %i: index):
    %b = arith.negf %a : f32
    %j = arith.addi %i, %c1 : index
    scf.yield %b, %j : f32, index
  }
  return %y#0 : f32
}"""

SUBROUTINE = (
    counting("arith.negf %a : f32", "f32")
    .replace("@main", "private @inner")
    .replace("-> f32 {", "-> f32 attributes {no_inline} {", 1)
    + """
func.func @main(%x: f32, %n: index) -> f32 {
  %y = call @inner(%x, %n) : (f32, index) -> f32
  return %y : f32
}"""
)

LOOPS = {
    "scalar": (counting("arith.negf %a : f32", "f32"), np.float32(2)),
    "while": (WHILE, np.float32(2)),
    "subroutine": (SUBROUTINE, np.float32(2)),
    "kernels": (
        counting("arith.negf %a : tensor<?xf32>", "tensor<?xf32>"),
        np.arange(2**20, dtype=np.float32),
    ),
}


@contextlib.contextmanager
def sending(*signals):
    """Sends each from another thread, as soon as the one before has been handled."""
    handled = threading.Semaphore(0)
    previous = {number: signal.getsignal(number) for number in signals}

    def handle(number, frame):
        handled.release()
        if number == signal.SIGINT:
            raise KeyboardInterrupt

    def send():
        for number in signals:
            os.kill(os.getpid(), number)
            handled.acquire()

    for number in previous:
        signal.signal(number, handle)
    sender = threading.Timer(0.05, send)
    sender.start()
    try:
        yield
    finally:
        sender.join()
        for number, handler in previous.items():
            signal.signal(number, handler)


@pytest.mark.parametrize("kind", LOOPS)
def test_ctrl_c_stops_a_loop_and_leaves_the_function_usable(kind):
    source, x = LOOPS[kind]
    function = Program(source).compile()
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt), sending(signal.SIGINT):
            function(x, FOREVER)
        np.testing.assert_array_equal(function(x, 3)[0], -x)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_one_long_kernel(threads):
    function = Program("""
    func.func @main(%x: tensor<?xf64>, %y: tensor<?xf64>, %zeros: tensor<?xf64>) -> tensor<?xf64> {
      %sums = linalg.generic {
          indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>,
                           affine_map<(i, j) -> (i)>],
          iterator_types = ["parallel", "reduction"]}
          ins(%x, %y : tensor<?xf64>, tensor<?xf64>) outs(%zeros : tensor<?xf64>) {
      ^body(%a: f64, %b: f64, %sum: f64):
        %power = math.powf %a, %b : f64
        %more = arith.addf %sum, %power : f64
        linalg.yield %more : f64
      } -> tensor<?xf64>
      return %sums : tensor<?xf64>
    }""").compile(threads=threads)
    x, y = np.full(2**22, 2.0), np.full(2**15, 3.0)
    with pytest.raises(KeyboardInterrupt), sending(signal.SIGINT):
        function(x, y, np.zeros_like(x))
    assert function(x[:2], y[:5], np.zeros(2))[0].tolist() == [40, 40]


def test_a_handler_that_returns_lets_the_call_go_on():
    function = Program(WHILE).compile()
    signals = sending(signal.SIGUSR1, signal.SIGUSR1, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), signals:
        function(2.0, FOREVER)


def test_a_handler_may_call_the_function_and_raise_anything():
    function = Program(WHILE).compile()

    def handle(number, frame):
        raise TimeoutError(function(2.0, 1)[0].item())

    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(TimeoutError, match=r"-2\.0"):
        function(2.0, FOREVER)
    signal.signal(signal.SIGALRM, previous)


def test_a_call_with_donations_ends_its_step_unless_pressed_twice():
    type = "tensor<4xi64>"
    body = f"arith.constant dense<1> : {type}\n%c = arith.addi %a, %b : {type}"
    function = Program(counting(body, type).replace("yield %b", "yield %c")).compile(donate={0: 0})
    steps = 200_000_000
    state = np.zeros(4, np.int64)
    with pytest.raises(KeyboardInterrupt), sending(signal.SIGINT):
        function(state, steps)
    assert state.tolist() == [steps] * 4
    with pytest.raises(KeyboardInterrupt), sending(signal.SIGINT, signal.SIGINT):
        function(state, FOREVER)


def test_ctrl_c_stops_a_loop_in_a_forked_child():
    function = Program(WHILE).compile()
    function(2.0, 1)
    if (child := os.fork()) == 0:
        try:
            with sending(signal.SIGINT):
                function(2.0, FOREVER)
        except KeyboardInterrupt:
            os._exit(7)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_a_compilation_shows_its_stage_and_can_be_stopped(monkeypatch, capsys, request):
    monkeypatch.setenv("NN_NO_CACHE", "1")
    monkeypatch.setattr(_progress, "_PATIENCE", 0)
    monkeypatch.setattr(_progress, "_LOG_PERIOD", 0)
    # Each size has kernels of its own.
    types = [f"tensor<{n}x{n}xf32>" for n in range(1, 300)]
    arguments = ", ".join(f"%x{n}: {t}" for n, t in enumerate(types))
    body = "\n".join(
        f"%y{n} = nn.matmul %x{n}, %x{n} : ({t}, {t}) -> {t}" for n, t in enumerate(types)
    )
    results, listed = ", ".join(f"%y{n}" for n in range(len(types))), ", ".join(types)
    program = Program(
        f"func.func @main({arguments}) -> ({listed}) {{ {body} return {results} : {listed} }}"
    )

    # A test runner may have this process ignore the signal.
    request.addfinalizer(
        functools.partial(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
    )

    def show_and_interrupt(text, **options):
        print(text)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_progress, "print", show_and_interrupt, raising=False)
        program.compile()
    assert "nn_mlir: compiling for" in capsys.readouterr().out
    assert Program(WHILE).compile()(np.float32(2), 1)[0] == -2
