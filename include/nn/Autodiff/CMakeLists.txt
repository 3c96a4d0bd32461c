nn_add_passes(Autodiff)
