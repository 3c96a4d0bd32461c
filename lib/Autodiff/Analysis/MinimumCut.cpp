//===- MinimumCut.cpp - Cheapest separating vertices ----------------------===//

#include "MinimumCut.h"

#include "llvm/ADT/Sequence.h"

#include <algorithm>
#include <limits>
#include <optional>

using namespace mlir;
using namespace mlir::nn;

namespace {

/// Maximum flow by Dinic's method: each search is followed by all the shortest
/// augmenting paths.
class FlowNetwork {
public:
  static constexpr unsigned kSource = 0;
  static constexpr unsigned kSink = 1;
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  explicit FlowNetwork(unsigned numNodes) : outgoing(numNodes) {}

  /// Arcs come in pairs, so that `arc ^ 1` is the reverse of `arc`.
  void connect(unsigned from, unsigned to, double capacity = kUnlimited) {
    outgoing[from].push_back(arcs.size());
    arcs.push_back({to, capacity});
    outgoing[to].push_back(arcs.size());
    arcs.push_back({from, 0});
  }

  void saturate() {
    for (search(); isReached(kSink); search())
      fillShortestPaths();
  }

  /// Whether more could flow from the source to `node`.
  bool isReached(unsigned node) const { return distances[node] != kUnreached; }

private:
  static constexpr unsigned kUnreached = std::numeric_limits<unsigned>::max();

  struct Arc {
    unsigned head;
    double room;
  };

  void search() {
    distances.assign(outgoing.size(), kUnreached);
    distances[kSource] = 0;
    SmallVector<unsigned> queue = {kSource};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (unsigned arc : outgoing[queue[next]]) {
        auto [head, room] = arcs[arc];
        if (room > 0 && !isReached(head)) {
          distances[head] = distances[queue[next]] + 1;
          queue.push_back(head);
        }
      }
    }
  }

  void fill(ArrayRef<unsigned> path) {
    double flow = kUnlimited;
    for (unsigned arc : path)
      flow = std::min(flow, arcs[arc].room);
    for (unsigned arc : path) {
      arcs[arc].room -= flow;
      arcs[arc ^ 1].room += flow;
    }
  }

  void fillShortestPaths() {
    // For each node, how many of its arcs have proved to lead nowhere.
    SmallVector<unsigned> spent(outgoing.size());
    SmallVector<unsigned> path;
    while (true) {
      unsigned node = path.empty() ? kSource : arcs[path.back()].head;
      if (node == kSink) {
        fill(path);
        path.clear();
      } else if (spent[node] < outgoing[node].size()) {
        unsigned arc = outgoing[node][spent[node]];
        auto [head, room] = arcs[arc];
        if (room > 0 && distances[head] == distances[node] + 1)
          path.push_back(arc);
        else
          ++spent[node];
      } else if (path.empty()) {
        return;
      } else {
        ++spent[arcs[path.pop_back_val() ^ 1].head];
      }
    }
  }

  SmallVector<Arc> arcs;
  SmallVector<SmallVector<unsigned>> outgoing;
  /// From the source, as of the last search.
  SmallVector<unsigned> distances;
};

} // namespace

SmallVector<unsigned> nn::findMinimumCut(const VertexCutProblem &problem) {
  // Each vertex becomes an arc from an entry to an exit, and only those arcs
  // have limits.
  auto entry = [](unsigned vertex) { return 2 * vertex + 2; };
  auto exit = [](unsigned vertex) { return 2 * vertex + 3; };
  unsigned numVertices = problem.costs.size();
  FlowNetwork network(entry(numVertices));
  for (unsigned vertex : llvm::seq(numVertices))
    network.connect(entry(vertex), exit(vertex), problem.costs[vertex]);
  for (auto [from, to] : problem.edges)
    network.connect(exit(from), entry(to));
  for (unsigned vertex : problem.sources)
    network.connect(FlowNetwork::kSource, entry(vertex));
  for (unsigned vertex : problem.sinks)
    network.connect(exit(vertex), FlowNetwork::kSink);
  network.saturate();

  SmallVector<unsigned> cut;
  for (unsigned vertex : llvm::seq(numVertices))
    if (network.isReached(entry(vertex)) && !network.isReached(exit(vertex)))
      cut.push_back(vertex);
  return cut;
}
