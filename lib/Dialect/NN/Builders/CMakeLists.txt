nn_add_library(NNIndex Index.cpp)
nn_add_library(NNExpr Expr.cpp TensorExpr.cpp LINK NNDialect)
nn_add_library(NNLoopNest LoopNest.cpp Shapes.cpp LINK NNExpr)
