"""Write a model in Python, and get compiled derivatives.

`jit` traces a function of arrays into the nn dialect and compiles it. NumPy's functions are here
under their own names, beside the layers, the derivatives and the optimizers. Each also works
outside `jit`, on NumPy arrays.
"""

from ml_dtypes import bfloat16
from numpy import (
    bool_,
    complex64,
    complex128,
    e,
    finfo,
    float16,
    float32,
    float64,
    iinfo,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)

from . import fft, linalg, random, tree
from ._activations import (
    elu,
    gelu,
    leaky_relu,
    log_sigmoid,
    log_softmax,
    relu,
    sigmoid,
    silu,
    softmax,
    softplus,
)
from ._layers import (
    active_shift,
    adaptive_avg_pool,
    adaptive_max_pool,
    attention,
    avg_pool,
    batch_norm,
    conv,
    conv_lstm,
    conv_transpose,
    cross_entropy,
    expand_like,
    gather,
    layer_norm,
    max_pool,
    spatial_transformer_grid,
    spatial_transformer_sampler,
)
from ._numpy.arithmetic import (
    abs,
    add,
    ceil,
    clip,
    copysign,
    divide,
    divmod,
    floor,
    floor_divide,
    fmax,
    fmin,
    fmod,
    heaviside,
    maximum,
    minimum,
    multiply,
    nan_to_num,
    negative,
    polyval,
    positive,
    power,
    reciprocal,
    remainder,
    rint,
    round,
    sign,
    signbit,
    square,
    subtract,
    trunc,
)
from ._numpy.complex import angle, complex, conjugate, imag, real
from ._numpy.creation import (
    arange,
    array,
    asarray,
    astype,
    copy,
    eye,
    full,
    full_like,
    identity,
    indices,
    iota,
    linspace,
    logspace,
    meshgrid,
    ndim,
    ones,
    ones_like,
    result_type,
    shape,
    size,
    tri,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._numpy.elementary import (
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cbrt,
    cos,
    cosh,
    deg2rad,
    digamma,
    erf,
    erfc,
    erfinv,
    exp,
    exp2,
    expm1,
    fabs,
    hypot,
    lgamma,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logaddexp2,
    polygamma,
    rad2deg,
    rsqrt,
    sin,
    sinc,
    sinh,
    sqrt,
    tan,
    tanh,
)
from ._numpy.indexing import (
    at,
    bincount,
    dynamic_slice,
    dynamic_update_slice,
    one_hot,
    take,
    take_along_axis,
    unravel_index,
)
from ._numpy.joining import (
    append,
    array_split,
    column_stack,
    concatenate,
    dstack,
    hsplit,
    hstack,
    pad,
    repeat,
    roll,
    split,
    stack,
    tile,
    unstack,
    vsplit,
    vstack,
)
from ._numpy.logic import (
    allclose,
    array_equal,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    equal,
    greater,
    greater_equal,
    invert,
    isclose,
    isfinite,
    isinf,
    isnan,
    isneginf,
    isposinf,
    left_shift,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
    right_shift,
    select,
    where,
)
from ._numpy.notation import fromfunction, max_over, min_over, prod_over, sum_over
from ._numpy.products import (
    convolve,
    cross,
    diag,
    diagonal,
    dot,
    einsum,
    inner,
    kron,
    matmul,
    outer,
    tensordot,
    trace,
    vdot,
    vecdot,
)
from ._numpy.reductions import (
    all,
    any,
    argmax,
    argmin,
    average,
    count_nonzero,
    diff,
    logsumexp,
    max,
    mean,
    min,
    nanmax,
    nanmean,
    nanmin,
    nansum,
    prod,
    ptp,
    std,
    sum,
    trapezoid,
    var,
)
from ._numpy.running import cumlogsumexp, cummax, cummin, cumprod, cumsum
from ._numpy.shapes import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    expand_dims,
    flip,
    fliplr,
    flipud,
    matrix_transpose,
    moveaxis,
    ravel,
    reshape,
    rot90,
    squeeze,
    swapaxes,
    transpose,
)
from ._numpy.sorting import (
    argsort,
    interp,
    isin,
    median,
    percentile,
    quantile,
    searchsorted,
    sort,
    top_k,
)
from ._optimizers import Optimizer, adam, sgd
from ._profiling import Profile, profile
from ._random import dropout, random_normal, random_permutation, random_uniform
from ._tracing.array import Array, ArrayLike
from ._tracing.array import namespaces as _namespaces
from ._tracing.errors import BoundsError, GradientError, ShapeError, TraceError
from ._transforms.batching import vmap
from ._transforms.checking import check_gradients
from ._transforms.checkpoints import checkpoint
from ._transforms.control_flow import cond, fori_loop, scan, switch, while_loop
from ._transforms.custom_rules import custom_jvp, custom_vjp
from ._transforms.derivatives import grad, jvp, stop_gradient, value_and_grad, vjp
from ._transforms.jacobians import hessian, jacfwd, jacobian, jacrev, laplacian
from ._transforms.jit import JitFunction, jit
from ._transforms.signatures import ArraySpec
from ._weights import load_weights, save_weights
from .errors import CompileError, Error, RunError
from .program import (
    DeviceArray,
    Function,
    Program,
    available_targets,
    load,
    release_memory,
    set_threads,
    to_device,
)

# NumPy's other names for the same functions. A traced array has no undefined elements.
absolute = abs
acos = arccos
acosh = arccosh
amax = max
amin = min
around = round
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_not = invert
concat = concatenate
conj = conjugate
degrees = rad2deg
empty = zeros
empty_like = zeros_like
mod = remainder
permute_dims = transpose
pow = power
radians = deg2rad
true_divide = divide

# And JAX's.
gammaln = lgamma
remat = checkpoint
swish = silu

__all__ = [
    "Array", "ArrayLike", "ArraySpec", "BoundsError", "CompileError", "DeviceArray", "Error",
    "Function", "GradientError", "JitFunction", "Optimizer", "Profile", "Program", "RunError",
    "ShapeError", "TraceError", "abs", "absolute", "acos", "acosh", "active_shift", "adam",
    "adaptive_avg_pool", "adaptive_max_pool", "add", "all", "allclose", "amax", "amin", "angle",
    "any", "append", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "argmax", "argmin", "argsort", "around", "array", "array_equal", "array_split",
    "asarray", "asin", "asinh", "astype", "at", "atan", "atan2", "atanh", "atleast_1d",
    "atleast_2d", "atleast_3d", "attention", "available_targets", "average", "avg_pool",
    "batch_norm", "bfloat16", "bincount", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor",
    "bool_", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "cbrt", "ceil",
    "check_gradients", "checkpoint", "clip", "column_stack", "complex", "complex64", "complex128",
    "concat", "concatenate", "cond", "conj", "conjugate", "conv", "conv_lstm", "conv_transpose",
    "convolve", "copy", "copysign", "cos", "cosh", "count_nonzero", "cross", "cross_entropy",
    "cumlogsumexp", "cummax", "cummin", "cumprod", "cumsum", "custom_jvp", "custom_vjp", "deg2rad",
    "degrees", "diag", "diagonal", "diff", "digamma", "divide", "divmod", "dot", "dropout",
    "dstack", "dynamic_slice", "dynamic_update_slice", "e", "einsum", "elu", "empty", "empty_like",
    "equal", "erf", "erfc", "erfinv", "exp", "exp2", "expand_dims", "expand_like", "expm1", "eye",
    "fabs", "fft", "finfo", "flip", "fliplr", "flipud", "float16", "float32", "float64", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "fori_loop", "fromfunction", "full", "full_like",
    "gammaln", "gather", "gelu", "grad", "greater", "greater_equal", "heaviside", "hessian",
    "hsplit", "hstack", "hypot", "identity", "iinfo", "imag", "indices", "inf", "inner", "int8",
    "int16", "int32", "int64", "interp", "invert", "iota", "isclose", "isfinite", "isin", "isinf",
    "isnan", "isneginf", "isposinf", "jacfwd", "jacobian", "jacrev", "jit", "jvp", "kron",
    "laplacian", "layer_norm", "leaky_relu", "left_shift", "less", "less_equal", "lgamma", "linalg",
    "linspace", "load", "load_weights", "log", "log1p", "log2", "log10", "log_sigmoid",
    "log_softmax", "logaddexp", "logaddexp2", "logical_and", "logical_not", "logical_or",
    "logical_xor", "logspace", "logsumexp", "matmul", "matrix_transpose", "max", "max_over",
    "max_pool", "maximum", "mean", "median", "meshgrid", "min", "min_over", "minimum", "mod",
    "moveaxis", "multiply", "nan", "nan_to_num", "nanmax", "nanmean", "nanmin", "nansum", "ndim",
    "negative", "newaxis", "not_equal", "one_hot", "ones", "ones_like", "outer", "pad",
    "percentile", "permute_dims", "pi", "polygamma", "polyval", "positive", "pow", "power", "prod",
    "prod_over", "profile", "ptp", "quantile", "rad2deg", "radians", "random", "random_normal",
    "random_permutation", "random_uniform", "ravel", "real", "reciprocal", "release_memory", "relu",
    "remainder", "remat", "repeat", "reshape", "result_type", "right_shift", "rint", "roll",
    "rot90", "round", "rsqrt", "save_weights", "scan", "searchsorted", "select", "set_threads",
    "sgd", "shape", "sigmoid", "sign", "signbit", "silu", "sin", "sinc", "sinh", "size", "softmax",
    "softplus", "sort", "spatial_transformer_grid", "spatial_transformer_sampler", "split", "sqrt",
    "square", "squeeze", "stack", "std", "stop_gradient", "subtract", "sum", "sum_over", "swapaxes",
    "swish", "switch", "take", "take_along_axis", "tan", "tanh", "tensordot", "tile", "to_device",
    "top_k", "trace", "transpose", "trapezoid", "tree", "tri", "tril", "triu", "true_divide",
    "trunc", "uint8", "uint16", "uint32", "uint64", "unravel_index", "unstack", "value_and_grad",
    "var", "vdot", "vecdot", "vjp", "vmap", "vsplit", "vstack", "where", "while_loop", "zeros",
    "zeros_like",
]  # fmt: skip

_namespaces.update({"numpy": globals(), "numpy.fft": vars(fft), "numpy.linalg": vars(linalg)})
