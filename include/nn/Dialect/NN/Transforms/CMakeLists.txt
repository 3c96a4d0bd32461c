nn_add_passes(NNTransforms)
