nn_add_passes(CodegenGpu)
