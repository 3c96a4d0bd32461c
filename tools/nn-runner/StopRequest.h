//===- StopRequest.h - Lets Ctrl-C wait for a step --------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_STOPREQUEST_H
#define NN_TOOLS_NN_RUNNER_STOPREQUEST_H

namespace mlir::nn::runner {

/// While one lives, the first SIGINT, SIGTERM or SIGHUP is only noted. A second
/// one ends the process as usual. A signal that was ignored stays so.
class StopRequest {
public:
  StopRequest();
  StopRequest(const StopRequest &) = delete;
  StopRequest &operator=(const StopRequest &) = delete;
  ~StopRequest();

  static bool isPending();
  /// Dies by the signal that was noted, if any, so that a shell's loop ends
  /// too.
  static void honor();
};

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_STOPREQUEST_H
