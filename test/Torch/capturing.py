"""Captures nodes without Dynamo, and without compiling them."""

import torch

from nn_mlir.torch._capture.runs import capture
from nn_mlir.torch._capture.signatures import Signer
from nn_mlir.torch._capture.tensors import Origin


def capture_nodes(nodes, operands, device="cpu"):
    """`operands` maps nodes to distinct tensors."""
    tensors = list(operands.values())
    signature, sizes = Signer(list(operands)).sign(
        tensors, list(map(Origin.of, tensors)), (False, False)
    )
    return capture(nodes, operands, signature, sizes, torch.device(device))
