//===- Pullback.h - Derivatives for another autograd --------------*- C -*-===//

#ifndef NN_C_PULLBACK_H
#define NN_C_PULLBACK_H

#include "nn-c/Array.h"
#include "nn-c/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A program in which one function has changed.
typedef struct NnDerivedProgram {
  /// The caller destroys it. The lists last as long.
  NnProgram *program;
  /// The `nn.kept` of those of its arguments and results that have one.
  NnPositions arguments, results;
  /// For each result, its dynamic axes as bits.
  NnPositions dynamicAxes;
} NnDerivedProgram;

/// Internal: as `--nn-return-residuals`, after what `target` does to a program
/// before it is differentiated.
NnError *nnProgramReturnResiduals(const NnProgram *program, const char *name,
                                  NnTarget target, NnPositions wrt,
                                  NnArgumentLifetimes lifetimes,
                                  NnDerivedProgram *derived);

typedef struct NnPullbackOptions {
  size_t residualCount;
  NnPositions given, wrt;
  bool isJoint;
  NnPositions watched, stops;
} NnPullbackOptions;

/// Internal: as `--nn-pull-back`.
NnError *nnProgramPullBack(const NnProgram *program, const char *name,
                           const NnPullbackOptions *options,
                           NnDerivedProgram *derived);

#ifdef __cplusplus
}
#endif

#endif // NN_C_PULLBACK_H
