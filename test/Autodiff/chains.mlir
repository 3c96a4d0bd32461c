// A chain of gradients in few inputs is taken in forward mode, unless that could change a value.
// RUN: nn-opt %s --nn-remarks --nn-autodiff --verify-diagnostics -o /dev/null
// RUN: nn-runner %s --entry=all --check-gradients=1 --check-forward

!x = tensor<5xf64>

func.func @elementwise(%x: !x) -> !x {
  // expected-remark @below {{is taken in forward mode, since it is one of a chain and a row has 1 input}}
  %0:2 = nn.grad (%a = %x : !x) -> (tensor<f64>) {
    // expected-remark @below {{is taken in forward mode, since it is one of a chain and a row has 1 input}}
    %1:2 = nn.grad (%b = %a : !x) -> (tensor<f64>) {
      %y = math.tanh %b : !x
      %inner = nn.sum %y : (!x) -> tensor<f64>
      nn.yield %inner : tensor<f64>
    }
    %outer = nn.sum %1#1 : (!x) -> tensor<f64>
    nn.yield %outer : tensor<f64>
  }
  return %0#1 : !x
}

func.func @rows_meet(%x: !x) -> !x {
  %0:2 = nn.grad (%a = %x : !x) -> (tensor<f64>) {
    %1:2 = nn.grad (%b = %a : !x) -> (tensor<f64>) {
      %sums = nn.cumsum %b : (!x) -> !x
      %y = math.tanh %sums : !x
      %inner = nn.sum %y : (!x) -> tensor<f64>
      nn.yield %inner : tensor<f64>
    }
    %outer = nn.sum %1#1 : (!x) -> tensor<f64>
    nn.yield %outer : tensor<f64>
  }
  return %0#1 : !x
}

// A tangent that is masked to zero would meet an infinite slope.
func.func @masked_root(%x: !x) -> !x {
  %0:2 = nn.grad (%a = %x : !x) -> (tensor<f64>) {
    %1:2 = nn.grad (%b = %a : !x) -> (tensor<f64>) {
      %positive = nn.relu %b : !x
      %y = math.log1p %positive : !x
      %inner = nn.sum %y : (!x) -> tensor<f64>
      nn.yield %inner : tensor<f64>
    }
    %outer = nn.sum %1#1 : (!x) -> tensor<f64>
    nn.yield %outer : tensor<f64>
  }
  return %0#1 : !x
}
