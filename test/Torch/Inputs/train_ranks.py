"""Trains a few steps, under torchrun on a share of each batch, or alone in eager on all of it."""

import os
import sys

import torch
from torch import distributed, nn
from torch.distributed.fsdp import fully_shard


class Model(nn.Sequential):
    # Dynamo starts only at a frame outside PyTorch.
    def forward(self, x):
        for layer in self:
            x = layer(x)
        return x


torch.manual_seed(0)
# Each of the wide layers fills a bucket.
layers = [nn.Linear(16, 400), nn.Tanh()]
for _ in range(3):
    layers += [nn.Linear(400, 400), nn.ReLU(inplace=True), nn.LayerNorm(400)]
model = Model(*layers, nn.Linear(400, 4)).double()
inputs, labels = torch.randn(3, 8, 16, dtype=torch.float64), torch.randint(4, (3, 8))

rank, ranks, run = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)), model
if ranks > 1:
    distributed.init_process_group("gloo")
    if sys.argv[2] == "replicated":
        wrapped = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
        run = torch.compile(wrapped, backend="nn_mlir", options={"strict": True})
    else:
        mesh = distributed.device_mesh.init_device_mesh("cpu", (ranks,))
        model = run = Model(Model(*model[:4]), Model(*model[4:]))
        for block in model:
            strict = {"strict": True}
            block.forward = torch.compile(block.forward, backend="nn_mlir", options=strict)
            fully_shard(block, mesh=mesh)
        fully_shard(model, mesh=mesh)

optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for x, y in zip(inputs, labels, strict=True):
    optimizer.zero_grad()
    logits = run(x.chunk(ranks)[rank])
    nn.functional.cross_entropy(logits, y.chunk(ranks)[rank]).backward()
    optimizer.step()

parts, pending = set(), [logits.grad_fn]
while pending:
    node = pending.pop()
    parts |= {node} if node.name() == "CompiledBackward" else set()
    pending += [edge for edge, _ in node.next_functions if edge]
weights = [x.full_tensor() if hasattr(x, "full_tensor") else x for x in model.state_dict().values()]
torch.save({"weights": weights, "parts": len(parts)}, f"{sys.argv[1]}{rank}.pt")
if ranks > 1:
    distributed.destroy_process_group()
