//===- BatchingRule.cpp - How ops batch -----------------------------------===//

#include "nn/Interfaces/BatchingRule.h"

#include "nn/Interfaces/BatchingRule.cpp.inc"
