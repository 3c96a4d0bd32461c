"""Checks the derivatives of random programs, on the CPU with guard pages and on the simulated GPU.

For y = f(x), a random direction d and a random cotangent c, three numbers must agree:

    vjp(x, c) . d        c . jvp(x, d)        c . (f(x + h d) - f(x - h d)) / 2h

The two targets must also agree on every element of y and of its derivatives. So must the program
with a loop in the place of each `nn.vmap`.
"""

import itertools
import sys
import zlib
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "Integration/Backend/Inputs"))

import numpy as np
import search
from batching import Batching, spelled
from nesting import Nesting, bind, call_text, floats
from programs import Program, Value, names, types

# Several, in case one crosses a kink or drowns in rounding.
STEPS = [1e-4, 1e-6, 1e-8]
DIFFERENCE_TOLERANCE = 1e-6
MOST_NOT_SMOOTH = 0.02
ROUNDING_TOLERANCE = 1e-9


class Check(Nesting):
    """Builds the function that computes the three numbers' ingredients for one program."""

    def __init__(self, nest):
        super().__init__(zlib.crc32(nest.name.encode()))
        self.subject, self.inputs = nest, nest.arguments()
        self.points, self.values = floats(self.inputs), nest.body.yielded
        self.directions = [self.seed_for(x) for x in self.points]
        self.cotangents = [self.seed_for(y) for y in self.values]
        self.has_forward_mode = "nn.custom_vjp" not in nest.definitions()
        results = self.derive("vjp", "cotangents", self.cotangents, self.points)
        if self.has_forward_mode:
            results += self.derive("jvp", "tangents", self.directions, self.values)[
                len(self.values) :
            ]
        results.append(self.moved_losses())
        self.entry = Program(f"check_{nest.name}", self.inputs, self.block.yielding(results))

    def seed_for(self, value):
        self.inputs.append(Value(self.draw(value.shape, "f64"), "f64", value.dynamic))
        return self.inputs[-1]

    def call_at(self, points):
        moved = dict(zip(self.points, points, strict=True))
        operands = [moved.get(value, value) for value in self.subject.arguments()]
        self.control(
            call_text(self.subject.name, operands, self.values), self.values, operands, None
        )
        return self.block.ops[-1].results

    def derive(self, mode, clause, seeds, derived):
        arguments = [x.twin() for x in self.points]
        body = self.build(lambda: self.call_at(arguments))
        text = (
            f"nn.{mode} ({bind(arguments, self.points)}) {clause}({names(seeds)}) "
            f"-> ({types(self.values)}) {body.text('nn.yield')}"
        )
        self.control(text, [*self.values, *derived], [*self.points, *seeds, *body.uses()], None)
        return list(self.block.ops[-1].results)

    def moved_losses(self):
        """c . f(x + h d) for each h and its negative, in a loop, so that f is compiled once."""
        steps = Value(np.array([[h, -h] for h in STEPS]).ravel(), "f64")
        self.inputs.append(steps)
        bounds = [self.constant(number, "index") for number in (0, steps.shape[0], 1)]
        i, losses = bounds[0].twin(), steps.twin()

        def body():
            loss = self.constant(0, "f64")
            h = self.add(f"tensor.extract {steps}[{i}] : {steps.type}", [steps], loss)
            points = [
                self.apply("math.fma", self.spread(h, d), d, x)
                for x, d in zip(self.points, self.directions, strict=True)
            ]
            for y, c in zip(self.call_at(points), self.cotangents, strict=True):
                dot = self.layer("sum", [self.apply("arith.mulf", y, c)], "", [self.declare(())])
                term = self.add(f"tensor.extract {dot}[] : {dot.type}", [dot], loss)
                loss = self.apply("arith.addf", loss, term)
            return [self.add(f"tensor.insert {loss} into {losses}[{i}] : $", [loss], losses)]

        block = self.build(body)
        text = "scf.for {} = {} to {} step {}".format(i, *bounds)
        text += f" iter_args({losses} = {steps}) -> ($) {block.text()}"
        return self.add(text, [*bounds, steps, *block.uses()], steps)

    def find_fault(self, runs):
        """`runs` has the printed arrays of each way to run it, the CPU's first."""
        runs = {way: [run[name] for name in self.entry.result_names()] for way, run in runs.items()}
        (_, arrays), *others = runs.items()
        count, losses = len(self.values), arrays[-1]
        gradients = arrays[count : count + len(self.points)]
        tangents = arrays[count + len(self.points) : -1]
        if not all(np.isfinite(array).all() for array in arrays):
            return "a result is not finite"

        for way, other in others:
            for position, (ours, theirs) in enumerate(zip(arrays, other, strict=True)):
                tolerance = ROUNDING_TOLERANCE * (1 + np.abs(ours).max(initial=0))
                if ours.shape != theirs.shape or not np.allclose(theirs, ours, 0, tolerance):
                    return f"result {position} is {ours.flat[:6]}, but with {way} {theirs.flat[:6]}"

        def products(arrays, seeds):
            pairs = zip(arrays, seeds, strict=True)
            return np.concatenate([[], *((array * seed.sample).ravel() for array, seed in pairs)])

        terms = products(gradients, self.directions)
        reverse = terms.sum()
        scale = 1 + np.abs(terms).sum() + np.abs(products(arrays[:count], self.cotangents)).sum()
        if self.has_forward_mode:
            forward = products(tangents, self.cotangents).sum()
            if abs(forward - reverse) > ROUNDING_TOLERANCE * scale:
                return f"reverse mode gives {reverse}, but forward mode {forward}"

        differences = (losses[::2] - losses[1::2]) / (2 * np.array(STEPS))
        if np.abs(differences - reverse).min() > DIFFERENCE_TOLERANCE * scale:
            if np.abs(np.diff(differences)).min() <= 10 * DIFFERENCE_TOLERANCE * scale:
                return f"reverse mode gives {reverse}, but differences {differences}"
            print(f"{self.subject.name} is not smooth: the differences {differences} disagree")
            not_smooth.add(self.subject.name)
            return None
        return None


def is_usable(nest):
    return floats(nest.arguments()) and floats(nest.body.yielded) == nest.body.yielded


def make(seed):
    attempts = (Batching(f"{seed}/{n}").nest(f"seed{seed}") for n in itertools.count())
    return next(filter(is_usable, attempts))


def find_fault(nests, path):
    checks = [Check(nest) for nest in nests]
    text = "\n".join(f"{c.subject.definitions()}\n{c.entry.text()}" for c in checks)
    inputs = [v for c in checks for v in c.inputs]
    flags = [*search.save(path, spelled(text, False), inputs), "--entry=all"]
    # The options follow from the seed, so that a program fails alone as it did in a run.
    choice = int(nests[0].name.removeprefix("seed"))
    targets = [["--target=cpu", f"--guard-pages={['end', 'end', 'start'][choice % 3]}"]]
    if choice % 25 == 24:
        flags.append("--check-nan")  # Which must change nothing.
    if not options.cpu_only:
        targets.append(
            ["--target=cuda-sim", f"--cudnn={options.cudnn[choice % len(options.cudnn)]}"]
        )
    runs = {target[0]: search.run(options.runner, [*flags, *target]) for target in targets}
    if "nn.vmap" in text:
        looped = search.save(f"{path}_loops", spelled(text, True), inputs)
        runs["loops"] = search.run(options.runner, [*looped, "--entry=all"])
    return next(filter(None, (check.find_fault(runs) for check in checks)), None)


parser = search.make_parser(__doc__.splitlines()[0])
parser.add_argument("--cpu-only", action="store_true", help="for a build without CUDA")
parser.add_argument("--cudnn", nargs="+", default=["never"], help="the modes to take turns with")
options = parser.parse_args()
not_smooth = set()


def find_excess(ran):
    """Noise in a forward pass would make every program look rough, and so pass."""
    if len(not_smooth) > MOST_NOT_SMOOTH * ran:
        return f"{len(not_smooth)} of {ran} programs are not smooth, which is too many"
    return None


search.search(
    options, make, find_fault, 1, lambda nest: filter(is_usable, search.smaller(nest)), find_excess
)
