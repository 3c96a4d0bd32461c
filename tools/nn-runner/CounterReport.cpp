//===- CounterReport.cpp - Prints the simulated device's counts -----------===//

#include "CounterReport.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

using namespace mlir::nn;
using llvm::StringRef;

static auto totalsOf(const sim::Counters &counters) {
  return std::to_array<std::pair<StringRef, uint64_t>>(
      {{"launches", counters.launches},
       {"library_calls", counters.libraryCalls},
       {"graph_replays", counters.graphReplays},
       {"synchronizations", counters.synchronizations},
       {"allocations", counters.allocations},
       {"bytes_to_device", counters.bytesToDevice},
       {"bytes_to_host", counters.bytesToHost},
       {"bytes_within_device", counters.bytesWithinDevice}});
}

static void writeTraffic(llvm::json::OStream &json,
                         const sim::Traffic &traffic) {
  json.attribute("bytes_loaded", traffic.bytesLoaded);
  json.attribute("bytes_stored", traffic.bytesStored);
  json.attribute("requests", traffic.requests);
  json.attribute("sectors", traffic.sectors);
  json.attribute("bytes_used", traffic.bytesUsed);
}

void runner::writeCounters(llvm::json::OStream &json,
                           const sim::Counters &counters, sim::Mode mode) {
  for (auto [name, value] : totalsOf(counters))
    json.attribute(name, value);
  if (mode == sim::Mode::Check)
    return;
  writeTraffic(json, counters.totalTraffic());
  json.attributeArray("kernels", [&] {
    for (const sim::KernelCounters &kernel : counters.kernels)
      json.object([&] {
        json.attribute("name", kernel.name);
        json.attribute("location", llvm::json::isUTF8(kernel.location)
                                       ? kernel.location
                                       : llvm::json::fixUTF8(kernel.location));
        json.attribute("library", kernel.isLibrary);
        json.attribute("runs", kernel.runs);
        writeTraffic(json, kernel.traffic);
      });
  });
}

void runner::printCounters(llvm::raw_ostream &os,
                           const sim::Counters &counters) {
  for (auto [key, value] : totalsOf(counters)) {
    std::string name = key.str();
    std::ranges::replace(name, '_', ' ');
    os << llvm::formatv("{0,-21}{1:n}\n", name + ':', value);
  }
  os << llvm::formatv("\n{0,6} {1,15} {2,15} {3,10}  kernel\n", "runs",
                      "bytes loaded", "bytes stored", "sector use");
  auto printRow = [&](uint64_t runs, const sim::Traffic &traffic,
                      const std::string &label) {
    std::string use = traffic.sectors
                          ? llvm::formatv("{0:p1}", traffic.sectorUse()).str()
                          : "-";
    os << llvm::formatv("{0,6} {1,15:n} {2,15:n} {3,10}  {4}\n", runs,
                        traffic.bytesLoaded, traffic.bytesStored, use, label);
  };
  for (const sim::KernelCounters &kernel : counters.kernels)
    printRow(kernel.runs, kernel.traffic,
             kernel.isLibrary ? kernel.name
                              : kernel.name + " at " + kernel.location);
  printRow(counters.launches + counters.libraryCalls, counters.totalTraffic(),
           "total");
}
