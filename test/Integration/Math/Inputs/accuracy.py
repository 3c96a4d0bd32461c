import math

import mpmath as mp
import numpy as np
from programs import run

mp.mp.prec = 80
np.seterr(all="ignore")

# For each op: its bounds in f32 and f64, the exact function, and C's function.
FUNCTIONS = {
    "exp": (1, 1, mp.exp, np.exp),
    "log": (1, 1, mp.log, np.log),
    "log1p": (1, 1, mp.log1p, np.log1p),
    "rsqrt": (1.5, 1.5, lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x)),
    "sin": (1.5, 1.5, mp.sin, np.sin),
    "cos": (1.5, 1.5, mp.cos, np.cos),
    "expm1": (2, 2.5, mp.expm1, np.expm1),
    "erf": (3, 3, mp.erf, np.vectorize(math.erf)),
    "tanh": (3, 3, mp.tanh, np.tanh),
    "erfc": (7, 12, mp.erfc, np.vectorize(math.erfc)),
}


def sample(dtype, count):
    """Returns the edges of the type and of each function, then all magnitudes."""
    info, random = np.finfo(dtype), np.random.default_rng(0)
    edges = np.array([0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal], dtype)
    edges = np.concatenate([edges, np.log(edges[4:]), np.array([info.eps, info.eps / 4], dtype)])
    edges = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    scales = (0.5, 2, 6, 28, 1.2 * np.log(info.max), 2**17.2, 2**30.2)
    # A sine is smallest, and hardest, beside a multiple of pi / 2.
    turns = np.round(2 ** random.uniform(0, info.nmant * 0.7, count))
    edges = np.concatenate([edges, (turns * np.pi / 2).astype(dtype)])
    return np.concatenate(
        [edges, -edges, np.frombuffer(random.bytes(count * info.bits // 8), dtype)]
        + [random.uniform(-scale, scale, count).astype(dtype) for scale in scales]
    )


def one_at_a_time(name):
    return f"""scf.for %i = %c0 to %n step %c1 iter_args(%all = %x) -> !t {{
    %element = tensor.extract %x[%i] : !t
    %value = math.{name} %element : !e
    %next = tensor.insert %value into %all[%i] : !t
    scf.yield %next : !t
  }}"""


def check(name, x, got):
    bound_f32, bound_f64, exact, in_c = FUNCTIONS[name]
    wide = in_c(x.astype(np.float64))
    rounded = wide.astype(x.dtype)

    special = ~np.isfinite(rounded) | ~np.isfinite(x) | (x == 0) | (wide == 0)
    np.testing.assert_array_equal(got[special], rounded[special], err_msg=name)
    numbers = ~np.isnan(rounded)
    assert (np.signbit(got) == np.signbit(rounded))[numbers].all(), name

    x, got, wide = x[~special], got[~special], wide[~special]
    info = np.finfo(x.dtype)
    ulp = np.ldexp(1.0, np.maximum(np.frexp(wide)[1] - 1, info.minexp) - info.nmant)
    if x.dtype == np.float32:
        bound, errors = bound_f32, np.abs(got - wide) / ulp
    else:
        # mpmath's erfc overflows on arguments for which the result has long been 2.
        points = np.maximum(x, -1e6) if name == "erfc" else x
        bound = bound_f64
        errors = np.array(
            [float(abs(exact(mp.mpf(p)) - g) / u) for p, g, u in zip(points, got, ulp, strict=True)]
        )
    print(f"{name} in {x.dtype}: {errors.max():.2f} ulp at {x[errors.argmax()]!r}")
    assert errors.max() <= bound


for dtype, count in ((np.float32, 50_000), (np.float64, 500)):
    x = sample(dtype, count)
    vectors = run(x, [(f"math.{name} %x : !t", "!e") for name in FUNCTIONS])
    scalars = run(x, [(one_at_a_time(name), "!e") for name in FUNCTIONS])
    for name, vector, scalar in zip(FUNCTIONS, vectors, scalars, strict=True):
        check(name, x, vector)
        np.testing.assert_array_equal(vector, scalar, err_msg=name)
