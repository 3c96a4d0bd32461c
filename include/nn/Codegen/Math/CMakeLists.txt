nn_add_passes(CodegenMath)
