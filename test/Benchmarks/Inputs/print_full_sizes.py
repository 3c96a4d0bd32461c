import math

from benchmarks.frontends.ir_layers import write_step
from benchmarks.workloads.networks import NAMES, network

for name in NAMES:
    step = write_step(network(name, reduced=False), name)
    count = sum(math.prod(argument.shape) for argument in step.arguments if argument.is_parameter)
    print(f"// {name} has {count} parameters\n{step.ir}")
