set(LLVM_TARGET_DEFINITIONS BatchingRule.td)
mlir_tablegen(BatchingRule.h.inc -gen-op-interface-decls)
mlir_tablegen(BatchingRule.cpp.inc -gen-op-interface-defs)
nn_add_generated_headers(NNBatchingRuleIncGen)

set(LLVM_TARGET_DEFINITIONS CompositeOpInterface.td)
mlir_tablegen(CompositeOpInterface.h.inc -gen-op-interface-decls)
mlir_tablegen(CompositeOpInterface.cpp.inc -gen-op-interface-defs)
nn_add_generated_headers(NNCompositeOpInterfaceIncGen)

set(LLVM_TARGET_DEFINITIONS DerivativeRules.td)
mlir_tablegen(DerivativeRules.h.inc -gen-op-interface-decls)
mlir_tablegen(DerivativeRules.cpp.inc -gen-op-interface-defs)
nn_add_generated_headers(NNDerivativeRulesIncGen)
