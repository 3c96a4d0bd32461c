//===- Passes.td - Differentiation passes ------------------*- tablegen -*-===//

#ifndef NN_AUTODIFF_PASSES_TD
#define NN_AUTODIFF_PASSES_TD

include "mlir/Pass/PassBase.td"

// How the arguments fare between a forward and a backward pass.
defvar argumentLifetimes = [
  ListOption<"volatileArguments", "volatile-arguments", "int64_t",
             "Those that may change, and so serve no recomputation">,
  ListOption<"transientArguments", "transient-arguments", "int64_t",
             "Those that are gone, and so are copied if they are needed">,
];

defvar derivativeRequest = [
  Option<"func", "func", "std::string", /*default=*/"",
         "The function to differentiate">,
  ListOption<"wrt", "wrt", "int64_t",
             "Positions of the arguments (default: every float argument)">,
];

defvar derivedDialects = [
  "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
  "::mlir::func::FuncDialect", "::mlir::math::MathDialect",
  "::mlir::nn::NNDialect", "::mlir::scf::SCFDialect",
  "::mlir::tensor::TensorDialect",
];

def AutodiffPass : Pass<"nn-autodiff", "::mlir::ModuleOp"> {
  let summary = "Turn every nn.grad, nn.vjp, nn.jvp and nn.vmap into plain ops";
  let description = [{
    Replaces each differentiation op by its body and its derivative, callees and
    inner regions first. The output is in the same dialects as the input, so it
    can be differentiated again. Functions that held such an op are simplified
    between orders; the others are left alone.

    - Only *active* ops are differentiated: those that depend on a binding and
      that a differentiated result depends on. An active op that has neither a
      rule nor an expansion is an error.
    - An `scf.for` becomes a forward loop that stacks the values which vary and
      are costly to recompute, and a backward loop that reads them.
    - A callee `@f` is split into `@f_forward`, which also returns residuals,
      and `@f_backward`, which takes them, once for each pattern of activity.
    - In forward mode nothing is saved. A loop also carries tangents, and a
      callee `@f` becomes `@f_jvp`, which also takes and returns them.
    - In a chain of derivatives in the same few inputs, a reverse one is taken
      by forward sweeps.
    - An `nn.vmap` becomes its body, with its calls inlined and a new first axis
      on each value that differs by lane. A sum over lanes that are directions
      is taken as early as the ops are linear.
    - A derived op has the location of the forward op it came from.

    ```mlir
    %y, %dx = nn.grad (%a = %x : tensor<f32>) -> (tensor<f32>) {
      %0 = math.sin %a : tensor<f32>
      nn.yield %0 : tensor<f32>
    }
    ```

    becomes

    ```mlir
    %y = math.sin %x : tensor<f32>
    %dx = math.cos %x : tensor<f32>
    ```
  }];
  let dependentDialects = !listconcat(derivedDialects, [
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect"]);
}

def AddGradPass : Pass<"nn-add-grad", "::mlir::ModuleOp"> {
  let summary = "Add a function that also returns another's gradients";
  let description = [{
    `--nn-add-grad="func=loss wrt=0,2"` adds `@loss_grad`. It takes the
    arguments of `@loss` and returns its results, then the gradients of the
    first result, which must be a float of rank 0, in `wrt` order. The body is
    an `nn.grad` around a call, for `--nn-autodiff` to derive.
  }];
  let options = derivativeRequest;
  let dependentDialects = ["::mlir::func::FuncDialect", "::mlir::nn::NNDialect"];
}

def AddJacobianPass : Pass<"nn-add-jacobian", "::mlir::ModuleOp"> {
  let summary = "Add a function that also returns another's Jacobians";
  let description = [{
    `--nn-add-jacobian="func=f wrt=0,2"` adds `@f_jacobian`. It returns the
    results of `@f`, then the Jacobian of the first result in each argument of
    `wrt`. A Jacobian has the axes of the result, then those of the argument.
  }];
  let options = derivativeRequest # [
    Option<"forward", "forward", "bool", /*default=*/"false",
           "Use forward mode, which is cheaper if the result is the larger">,
  ];
  let dependentDialects = derivedDialects;
}

def AddHessianPass : Pass<"nn-add-hessian", "::mlir::ModuleOp"> {
  let summary = "Add a function that also returns another's Hessians";
  let description = [{
    `--nn-add-hessian="func=f wrt=0,2"` adds `@f_hessian`. It returns what
    `@f_jacobian` would, and then the Jacobians of those Jacobians: here the
    blocks (0, 0), (0, 2), (2, 0) and (2, 2) of the Hessian. They are taken in
    forward mode over reverse mode.
  }];
  let options = derivativeRequest;
  let dependentDialects = derivedDialects;
}

def SplitFunctionPass : Pass<"nn-split-function", "::mlir::ModuleOp"> {
  let summary = "Split a function into parts that run before and after some arguments exist";
  let description = [{
    Replaces `@f` by two functions, which together compute what it did:

    | Function | Takes | Returns |
    |---|---|---|
    | `@f_early` | the other arguments | the other results, then the residuals |
    | `@f_late` | the residuals, the early arguments that it needs, then the late arguments | the late results |

    With cotangents as the late arguments of a function that holds an `nn.vjp`,
    they are its forward and backward passes. Each group keeps the order that it
    had in `@f`. An early argument of `@f_late` has its position in `@f` as
    `nn.kept`.

    An op runs late if it depends on a late argument, and so does a run-time
    check. The residuals are the values of least total size from which the late
    part can recompute what it reads with elementwise ops and views.

    The pass divides an `scf.if`, but moves any other op whole, so it belongs
    after `--nn-autodiff` and inlining. The pipeline `--nn-split` has the same
    options, and first runs those and all else that precedes lowering. Its
    residuals then have the layouts that the kernels use. Take derivatives before
    splitting: the parts have lost their custom rules and stopped gradients.
  }];
  let options = !listconcat([
    Option<"func", "func", "std::string", /*default=*/"\"main\"",
           "The function to split">,
    ListOption<"lateArguments", "late-arguments", "int64_t",
               "Positions of the arguments that only the late part takes">,
    ListOption<"lateResults", "late-results", "int64_t",
               "Positions of the results that the late part returns">,
  ], argumentLifetimes);
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def ReturnResidualsPass : Pass<"nn-return-residuals", "::mlir::ModuleOp"> {
  let summary = "Internal: have a function also return what its derivatives need";
  let description = [{
    Appends the residuals to the results. They are values of the function itself,
    so they have derivatives too, and they serve every pullback that
    `--nn-pull-back` can make of the new function, also one for their own
    cotangents. One that depends on `wrt` has its own position as `nn.kept`.
  }];
  let options = !listconcat([
    Option<"func", "func", "std::string", "\"main\"", "The function to change">,
    ListOption<"wrt", "wrt", "int64_t", "The arguments that may need gradients">,
  ], argumentLifetimes);
  let dependentDialects = derivedDialects;
}

def PullBackPass : Pass<"nn-pull-back", "::mlir::ModuleOp"> {
  let summary = "Internal: replace a function that returns residuals by its pullback";
  let description = [{
    The pullback takes those of the arguments and residuals that it needs, and then
    a cotangent for each `given` result. It returns the gradients of `wrt` that are
    not known to be zero. `nn.kept` tells which these are; the residuals count on
    from the arguments.

    With `joint` it takes all the arguments instead, and first returns all the
    results, as `--nn-split` would have it.

    Without `joint`, it also returns the gradient that reaches each `watched` result
    from the given ones, whose `nn.kept` counts on from the arguments. That of a
    result in `stops` goes no further.
  }];
  let options = [
    Option<"func", "func", "std::string", "\"main\"", "The function to replace">,
    Option<"residuals", "residuals", "unsigned", "0", "How many results are residuals">,
    ListOption<"given", "given", "int64_t", "The results that have cotangents">,
    ListOption<"wrt", "wrt", "int64_t", "The arguments that need gradients">,
    Option<"joint", "joint", "bool", "false", "Compute the results too">,
    ListOption<"watched", "watched", "int64_t", "The results that need gradients">,
    ListOption<"stops", "stops", "int64_t", "The watched results that keep theirs">,
  ];
  let dependentDialects = derivedDialects;
}

#endif // NN_AUTODIFF_PASSES_TD
