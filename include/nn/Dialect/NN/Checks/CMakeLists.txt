nn_add_passes(NNChecks)
