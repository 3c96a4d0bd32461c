//===- ProfileReport.cpp - Prints a profile, and writes its trace ---------===//

#include "ProfileReport.h"

#include "nn/Execution/Errors.h"
#include "nn/Execution/Files.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::nn;
using llvm::formatv;
using Slice = Profile::Slice;

namespace {
/// All launches of one kernel, as means over the recorded calls.
struct Row : KernelSite {
  double launches = 0, seconds = 0, operations = 0, bytes = 0;
};
} // namespace

static double ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static double perCall(const Profile &profile, double total) {
  return ratio(total, static_cast<double>(profile.getCalls().launches));
}

static std::vector<Row> listKernels(const Profile &profile) {
  llvm::MapVector<StringRef, Row> byName;
  for (auto [site, totals] :
       llvm::zip_equal(profile.getSites(), profile.getTotals())) {
    if (totals.launches == 0)
      continue;
    Row &row = byName.try_emplace(site.kernel, Row{site}).first->second;
    for (const SourceOp &op : site.sources)
      if (!llvm::is_contained(row.sources, op))
        row.sources.push_back(op);
    row.launches += perCall(profile, static_cast<double>(totals.launches));
    row.seconds += perCall(profile, totals.seconds);
    row.operations += perCall(profile, totals.operations);
    row.bytes += perCall(profile, totals.bytes);
  }
  std::vector<Row> rows;
  llvm::append_range(rows, llvm::make_second_range(byName));
  llvm::sort(rows, [](const Row &lhs, const Row &rhs) {
    return lhs.seconds > rhs.seconds;
  });
  return rows;
}

/// Names a file only where it changes, and only the first few ops.
static std::string summarize(ArrayRef<SourceOp> ops) {
  constexpr size_t maxOps = 4;
  SmallVector<std::string> parts;
  StringRef file;
  for (const SourceOp &op : ops.take_front(maxOps)) {
    StringRef shown = op.file == file ? "" : llvm::sys::path::filename(op.file);
    parts.push_back(
        formatv("{0} {1}:{2}:{3}", op.name, shown, op.line, op.column));
    file = op.file;
  }
  if (ops.size() > maxOps)
    parts.push_back(formatv("and {0} more", ops.size() - maxOps));
  return llvm::join(parts, ", ");
}

void runner::printProfile(raw_ostream &os, const Profile &profile) {
  std::vector<Row> rows = listKernels(profile);
  Row all;
  size_t width = 0;
  auto label = [](const Row &row) { return row.kernel + " " + row.loops; };
  for (const Row &row : rows) {
    all.launches += row.launches;
    all.seconds += row.seconds;
    all.operations += row.operations;
    all.bytes += row.bytes;
    width = std::max(width, label(row).size());
  }
  double seconds = perCall(profile, profile.getCalls().seconds);
  auto print = [&](const Row &row, StringRef text, StringRef sources) {
    os << formatv("{0,10:f3} {1,6:p1} ", 1e3 * row.seconds,
                  ratio(row.seconds, seconds))
       << llvm::format("%7g", row.launches)
       << formatv(" {0,8:f1} {1,7:f1}  ",
                  1e-9 * ratio(row.operations, row.seconds),
                  1e-9 * ratio(row.bytes, row.seconds))
       << llvm::left_justify(text, sources.empty() ? 0 : width + 2) << sources
       << '\n';
  };
  os << "        ms  share   calls  GFLOP/s    GB/s  "
     << llvm::left_justify("kernel", width) << "  source\n";
  for (const Row &row : rows)
    print(row, label(row), summarize(row.sources));
  print(all, "all kernels", "");
}

static std::string validText(std::string text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

static void writeSite(llvm::json::OStream &json, const KernelSite &site) {
  json.attribute("loops", site.loops);
  json.attributeArray("sources", [&] {
    for (const SourceOp &op : site.sources)
      json.object([&] {
        json.attribute("op", op.name);
        json.attribute("location", validText(formatv("{0}:{1}:{2}", op.file,
                                                     op.line, op.column)));
      });
  });
}

void runner::writeProfile(llvm::json::OStream &json, const Profile &profile) {
  double seconds = perCall(profile, profile.getCalls().seconds);
  json.attribute("mean_seconds", seconds);
  json.attributeArray("kernels", [&] {
    for (const Row &row : listKernels(profile))
      json.object([&] {
        json.attribute("name", row.kernel);
        json.attribute("calls", row.launches);
        json.attribute("seconds", row.seconds);
        json.attribute("share", ratio(row.seconds, seconds));
        json.attribute("flops", row.operations);
        json.attribute("bytes", row.bytes);
        writeSite(json, row);
      });
  });
}

static void writeSlice(llvm::json::OStream &json, const Slice &slice,
                       const Profile &profile, StringRef function) {
  json.attribute("ph", "X");
  json.attribute("pid", 1);
  json.attribute("tid", slice.thread + 1);
  json.attribute("ts", 1e6 * slice.begin);
  json.attribute("dur", 1e6 * (slice.end - slice.begin));
  if (slice.kind == Slice::Kind::Call) {
    json.attribute("cat", "call");
    return json.attribute("name", validText("@" + function.str()));
  }
  const KernelSite &site = profile.getSites()[slice.site];
  bool isKernel = slice.kind == Slice::Kind::Kernel;
  json.attribute("cat", isKernel ? "kernel" : "tasks");
  json.attribute("name", isKernel ? site.kernel : site.kernel + " tasks");
  json.attributeObject("args", [&] {
    if (isKernel)
      writeSite(json, site);
    else
      json.attribute("tasks", slice.tasks);
  });
}

SmallVector<FileToWrite, 1> runner::prepareTrace(StringRef path,
                                                 const Profile &profile,
                                                 StringRef function) {
  if (path.empty())
    return {};
  if (profile.getSlices().size() >= Profile::maxSlices)
    llvm::WithColor::note() << formatv(
        "{0}: the trace ends after {1:n} slices\n", path, Profile::maxSlices);
  auto write = [&profile, function](raw_ostream &os) {
    llvm::json::OStream json(os);
    json.object([&] {
      json.attributeArray("traceEvents", [&] {
        for (const Slice &slice : profile.getSlices())
          json.object([&] { writeSlice(json, slice, profile, function); });
      });
    });
    return llvm::Error::success();
  };
  return {FileToWrite{path.str(), write}};
}
