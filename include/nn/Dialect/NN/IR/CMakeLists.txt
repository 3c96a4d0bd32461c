set(LLVM_TARGET_DEFINITIONS NNBase.td)
mlir_tablegen(NNDialect.h.inc -gen-dialect-decls)
mlir_tablegen(NNDialect.cpp.inc -gen-dialect-defs)

set(LLVM_TARGET_DEFINITIONS NNInterfaces.td)
mlir_tablegen(NNInterfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(NNInterfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS NNAttributes.td)
mlir_tablegen(NNEnums.h.inc -gen-enum-decls)
mlir_tablegen(NNEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(NNAttributes.h.inc -gen-attrdef-decls -attrdefs-dialect=nn)
mlir_tablegen(NNAttributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=nn)

set(LLVM_TARGET_DEFINITIONS NNOps.td)
mlir_tablegen(NNOps.h.inc -gen-op-decls)
mlir_tablegen(NNOps.cpp.inc -gen-op-defs)
nn_add_generated_headers(NNDialectIncGen)
