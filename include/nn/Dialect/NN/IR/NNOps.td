//===- NNOps.td - Every op, by family ----------------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_NNOPS_TD
#define NN_DIALECT_NN_IR_NNOPS_TD

include "nn/Dialect/NN/IR/ActivationOps.td"
include "nn/Dialect/NN/IR/AttentionOps.td"
include "nn/Dialect/NN/IR/CheckOps.td"
include "nn/Dialect/NN/IR/ConvolutionOps.td"
include "nn/Dialect/NN/IR/DifferentiationOps.td"
include "nn/Dialect/NN/IR/FourierOps.td"
include "nn/Dialect/NN/IR/MatrixOps.td"
include "nn/Dialect/NN/IR/MovementOps.td"
include "nn/Dialect/NN/IR/NormalizationOps.td"
include "nn/Dialect/NN/IR/PoolingOps.td"
include "nn/Dialect/NN/IR/ReductionOps.td"
include "nn/Dialect/NN/IR/SamplingOps.td"
include "nn/Dialect/NN/IR/SpecialOps.td"
include "nn/Dialect/NN/IR/TrainingOps.td"

#endif // NN_DIALECT_NN_IR_NNOPS_TD
