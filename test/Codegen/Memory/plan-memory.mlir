// RUN: nn-opt %s --nn-plan-memory | FileCheck %s

!buffer = memref<16xf32>

// CHECK-LABEL: func @third_reuses_first
// CHECK: %[[ARENA:.*]] = nn_kernel.arena : memref<128xi8>
// CHECK: memref.view %[[ARENA]][%c0
// CHECK: memref.view %[[ARENA]][%c64
// CHECK: memref.view %[[ARENA]][%c0
func.func @third_reuses_first() {
  %a = memref.alloc() : !buffer
  %b = memref.alloc() : !buffer
  memref.copy %a, %b : !buffer to !buffer
  %c = memref.alloc() : !buffer
  memref.copy %b, %c : !buffer to !buffer
  return
}

// The next iteration reads %a again, so %b cannot take its place.
// CHECK-LABEL: func @live_for_the_whole_loop
// CHECK: nn_kernel.arena : memref<128xi8>
func.func @live_for_the_whole_loop(%out: !buffer, %n: index) {
  %a = memref.alloc() : !buffer
  scf.for %i = %n to %n step %n {
    memref.copy %a, %out : !buffer to !buffer
    %b = memref.alloc() : !buffer
    memref.copy %out, %b : !buffer to !buffer
  }
  return
}

// CHECK-LABEL: func @dynamic_released_after_last_view
// CHECK: %[[A:.*]] = memref.alloc(%arg1)
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %[[A]]
func.func @dynamic_released_after_last_view(%out: !buffer, %n: index) {
  %a = memref.alloc(%n) : memref<?xf32>
  %view = memref.cast %a : memref<?xf32> to !buffer
  memref.copy %view, %out : !buffer to !buffer
  return
}

// Both buffers come out through one result. The release that goes is the op after the branch.
// CHECK-LABEL: func @sides_share_a_release
// CHECK: %[[RESULTS:.*]]:3 = scf.if
// CHECK-NOT: memref.dealloc
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %[[RESULTS]]#2
// CHECK-NEXT: return
func.func @sides_share_a_release(%out: memref<?xf32>, %n: index, %which: i1) {
  %unused, %used = scf.if %which -> (memref<?xf32>, memref<?xf32>) {
    %a = memref.alloc(%n) : memref<?xf32>
    scf.yield %a, %out : memref<?xf32>, memref<?xf32>
  } else {
    %b = memref.alloc(%n) : memref<?xf32>
    scf.yield %out, %b : memref<?xf32>, memref<?xf32>
  }
  memref.copy %used, %out : memref<?xf32> to memref<?xf32>
  return
}
