"""The dialect's layers. The reference of the ops gives each one's formula and constraints."""

from .attention import attention
from .convolution import conv, conv_lstm, conv_transpose
from .indexing import cross_entropy, expand_like, gather
from .normalization import batch_norm, layer_norm
from .pooling import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from .sampling import active_shift, spatial_transformer_grid, spatial_transformer_sampler

__all__ = [
    "active_shift",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "attention",
    "avg_pool",
    "batch_norm",
    "conv",
    "conv_lstm",
    "conv_transpose",
    "cross_entropy",
    "expand_like",
    "gather",
    "layer_norm",
    "max_pool",
    "spatial_transformer_grid",
    "spatial_transformer_sampler",
]
