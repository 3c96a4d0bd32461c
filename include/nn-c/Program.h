//===- Program.h - Parsing, deriving and exporting ----------------*- C -*-===//

#ifndef NN_C_PROGRAM_H
#define NN_C_PROGRAM_H

#include "nn-c/Array.h"
#include "nn-c/Error.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A verified module. Nothing changes it.
typedef struct NnProgram NnProgram;

/// Receives text that lasts until it returns. It must not call this API.
typedef void (*NnTextCallback)(const char *text, size_t size, void *userData);

/// Reads text or bytecode. Ops that state no location are placed in `name`.
NnError *nnProgramParse(const char *source, size_t size, const char *name,
                        NnProgram **program);

/// The elements of the constants that are written `dense_resource<key>`.
typedef struct NnResource {
  const char *key;
  const void *data;
  size_t size;
} NnResource;

/// The same, with copies of large constants that the text only names.
NnError *nnProgramParseWithResources(const char *source, size_t size,
                                     const char *name,
                                     const NnResource *resources,
                                     size_t resourceCount, NnProgram **program);

/// Accepts null.
void nnProgramDestroy(NnProgram *program);

/// These list the public functions.
size_t nnProgramGetFunctionCount(const NnProgram *program);
const char *nnProgramGetFunctionName(const NnProgram *program, size_t index);

/// Passes the whole text in one piece.
NnError *nnProgramPrint(const NnProgram *program, bool withLocations,
                        NnTextCallback callback, void *userData);

/// Makes the program that `--nn-autodiff` leaves.
NnError *nnProgramDerive(const NnProgram *program, NnProgram **derived);

typedef struct NnPositions {
  const size_t *values;
  size_t count;
} NnPositions;

/// The arguments that do not stay as they are from a forward to a backward
/// pass.
typedef struct NnArgumentLifetimes {
  /// These may change. A derivative's formula may read one, but nothing is
  /// recomputed from it.
  NnPositions volatiles;
  /// These are gone. The residuals hold what is needed of them.
  NnPositions transients;
} NnArgumentLifetimes;

/// Positions in the function to split.
typedef struct NnSplitOptions {
  const size_t *lateArguments;
  size_t lateArgumentCount;
  const size_t *lateResults;
  size_t lateResultCount;
  NnArgumentLifetimes lifetimes;
} NnSplitOptions;

typedef struct NnSplit {
  /// Has the functions NAME_early and NAME_late. The caller destroys it.
  NnProgram *program;
  /// How many of the last results of NAME_early NAME_late takes first.
  size_t residualCount;
  /// The positions, in the whole function, of the early arguments that
  /// NAME_late takes next. They last as long as `program`.
  const size_t *keptArguments;
  size_t keptArgumentCount;
} NnSplit;

/// Splits the function `name` as `--nn-split` does.
NnError *nnProgramSplit(const NnProgram *program, const char *name,
                        const NnSplitOptions *options, NnSplit *split);

/// An op of the form `head : (operand types) -> result types`.
typedef struct NnOpText {
  /// Its operands are %0, %1 and so on: "nn.conv %0, %1 strides = [2, 2]".
  const char *head;
  const char *const *operandTypes;
  size_t operandCount;
  /// Placeholders, except for extents and types that the op reads from them.
  const char *const *resultTypes;
  size_t resultCount;
} NnOpText;

/// Verifies `op` with the results that its operands give, and passes the type
/// of each to `callback`.
NnError *nnInferResultTypes(const NnOpText *op, NnTextCallback callback,
                            void *userData);

typedef enum NnCudnnMode {
  NN_CUDNN_AUTO,
  NN_CUDNN_ALWAYS,
  NN_CUDNN_NEVER,
} NnCudnnMode;

/// Which products of f32 a GPU may round the factors of to TF32.
typedef enum NnTf32Mode {
  NN_TF32_NONE,
  NN_TF32_CONV,
  NN_TF32_MATMUL,
  NN_TF32_ALL,
} NnTf32Mode;

/// As the flags of `nn-compile`. Zero or null is the default, but for the two
/// paths.
typedef struct NnExportOptions {
  /// libNAME.so or libNAME.a. The header and the package files go beside it.
  const char *path;
  /// Where libNNRuntime.a and the other archives are installed.
  const char *runtimeDirectory;
  const char *const *functions;
  size_t functionCount;
  NnTarget target;
  NnCudnnMode cudnn;
  const char *cpu;
  const char *chip;
  const char *linker;
  NnTf32Mode tf32;
  bool tune;
  /// Where to write the program too. A .mlirbc file is bytecode.
  const char *programPath;
} NnExportOptions;

/// Writes all of a library's files, or else none.
NnError *nnProgramExport(const NnProgram *program,
                         const NnExportOptions *options);

#ifdef __cplusplus
}
#endif

#endif // NN_C_PROGRAM_H
