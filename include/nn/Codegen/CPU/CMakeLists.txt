nn_add_passes(CodegenCpu)
