nn_add_tool(nn-opt nn-opt.cpp LINK NNExecution)
# A plugin uses the tool's own copy of the nn dialect.
set_target_properties(nn-opt PROPERTIES ENABLE_EXPORTS ON)
