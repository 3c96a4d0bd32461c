//===- CallServer.h - Calls that another process runs -----------*- C++ -*-===//
//
// `server SOCKET THREADS` runs a library's functions for its parent, which may
// be of another architecture. Both are little-endian, with 64-bit pointers.
//
//   request: the function's position; each argument as a tensor; and for each
//            result, the position of the argument that it overwrites, or -1
//   reply:   the error as a tensor of characters; if that is empty, each result
//
//===----------------------------------------------------------------------===//

#ifndef NN_RUNTIME_CALLSERVER_H
#define NN_RUNTIME_CALLSERVER_H

#include "nn/Runtime/Abi.h"

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>

namespace mlir::nn {

/// One end of the socket. Each function returns false if the other has closed.
struct CallChannel {
  bool send(const void *data, int64_t bytes) const {
    return repeat(static_cast<const char *>(data), bytes, ::send, MSG_NOSIGNAL);
  }
  bool receive(void *data, int64_t bytes) const {
    return repeat(static_cast<char *>(data), bytes, ::recv, 0);
  }

  /// A tensor is its `NnTensor`, and then `capacity` bytes.
  bool send(const NnTensor &tensor) const {
    return send(&tensor, sizeof(tensor)) && send(tensor.data, tensor.capacity);
  }
  /// `place` says where the elements go, or gives null if it cannot.
  template <typename Place>
  bool receive(NnTensor &tensor, Place place) const {
    if (!receive(&tensor, sizeof(tensor)))
      return false;
    tensor.data = place(tensor.capacity);
    return tensor.data && receive(tensor.data, tensor.capacity);
  }

  template <typename Byte, typename Transfer>
  bool repeat(Byte *data, int64_t bytes, Transfer transfer, int flags) const {
    for (int64_t done = 0, more = 0; done < bytes; done += more)
      if (more = transfer(socket, data + done, bytes - done, flags); more <= 0)
        return false;
    return true;
  }

  int socket;
};

} // namespace mlir::nn

#endif // NN_RUNTIME_CALLSERVER_H
