//===- Work.cpp - What a stream does besides kernels ----------------------===//

#include "Work.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

using namespace mlir::nn;
using namespace mlir::nn::sim;

/// Sets `region` to the range, if that is within one buffer.
static Outcome locate(Region &region, const Memory &memory,
                      std::string_view action, std::string_view role,
                      uint64_t address, uint64_t bytes,
                      uint64_t alignment = 1) {
  Region buffer = memory.find(address);
  if (!buffer.contains(address, bytes))
    return makeFault(CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds access in ",
                     action, ": ", role, " is ", bytes, " bytes ",
                     buffer.bytes ? join("at offset ", address - buffer.begin,
                                         " of a ", buffer.bytes, "-byte buffer")
                                  : "that are not allocated device memory");
  if (address % alignment != 0)
    return makeFault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access in ",
                     action, ": ", role, " is not aligned to ", alignment,
                     " bytes");
  region = buffer.slice(address, bytes);
  return {};
}

static bool overlap(const Region &a, const Region &b) {
  return a.bytes && b.bytes && a.begin < b.end() && b.begin < a.end();
}

static void setWritten(const Region &region, bool isWritten) {
  std::fill_n(region.isWritten, region.bytes, isWritten);
}

Work sim::copyToDevice(uint64_t to, const void *from, uint64_t bytes) {
  return [=](Machine &machine) -> Outcome {
    Region target;
    if (Outcome fault = locate(target, machine.memory, "a copy to the device",
                               "the destination", to, bytes))
      return fault;
    std::copy_n(static_cast<const std::byte *>(from), bytes, target.data);
    setWritten(target, true);
    machine.counters.bytesToDevice += bytes;
    return {};
  };
}

Work sim::copyToHost(void *to, uint64_t from, uint64_t bytes) {
  return [=](Machine &machine) -> Outcome {
    Region source;
    if (Outcome fault = locate(source, machine.memory, "a copy to the host",
                               "the source", from, bytes))
      return fault;
    bool poisons = machine.mode != Mode::Sample;
    std::transform(source.data, source.data + bytes, source.isWritten,
                   static_cast<std::byte *>(to),
                   [=](std::byte value, uint8_t isWritten) {
                     return poisons && !isWritten ? std::byte{0xff} : value;
                   });
    machine.counters.bytesToHost += bytes;
    return {};
  };
}

Work sim::copyWithinDevice(uint64_t to, uint64_t from, uint64_t bytes) {
  return [=](Machine &machine) -> Outcome {
    constexpr std::string_view action = "a copy within the device";
    Region target, source;
    if (Outcome fault = locate(target, machine.memory, action,
                               "the destination", to, bytes))
      return fault;
    if (Outcome fault =
            locate(source, machine.memory, action, "the source", from, bytes))
      return fault;
    if (overlap(target, source))
      return makeFault(CUDA_ERROR_LAUNCH_FAILED, "race in ", action,
                       ": the destination overlaps the source");
    std::copy_n(source.data, bytes, target.data);
    std::copy_n(source.isWritten, bytes, target.isWritten);
    machine.counters.bytesWithinDevice += bytes;
    return {};
  };
}

Work sim::fill(uint64_t to, uint32_t value, uint64_t width, uint64_t count) {
  return [=](Machine &machine) -> Outcome {
    Region target;
    if (Outcome fault = locate(target, machine.memory, "a memset",
                               "the destination", to, width * count, width))
      return fault;
    for (uint64_t offset = 0; offset < target.bytes; ++offset)
      target.data[offset] = std::byte(value >> (offset % width * 8));
    setWritten(target, true);
    machine.counters.bytesFilled += target.bytes;
    return {};
  };
}

using Use = LibraryOperand::Use;

static bool isRead(Use use) { return use == Use::Read || use == Use::Update; }
static bool isResult(Use use) {
  return use == Use::Write || use == Use::Update;
}

/// Appends the region of each operand to `regions`.
static Outcome checkOperands(const LibraryCall &call, const Machine &machine,
                             std::vector<Region> &regions) {
  for (const LibraryOperand &operand : call.operands) {
    Region region;
    if (Outcome fault = locate(region, machine.memory, call.name, operand.role,
                               reinterpret_cast<uint64_t>(operand.address),
                               operand.bytes, operand.alignment))
      return fault;
    if (isRead(operand.use) && region.bytes && machine.mode != Mode::Sample)
      if (const auto *unwritten = static_cast<const uint8_t *>(
              std::memchr(region.isWritten, 0, region.bytes)))
        return makeFault(CUDA_ERROR_LAUNCH_FAILED, "uninitialized read in ",
                         call.name, ": offset ", unwritten - region.isWritten,
                         " of ", operand.role);
    for (size_t position = 0; position < regions.size(); ++position) {
      const LibraryOperand &other = call.operands[position];
      if ((operand.use != Use::Read || other.use != Use::Read) &&
          overlap(region, regions[position]))
        return makeFault(CUDA_ERROR_LAUNCH_FAILED, "race in ", call.name, ": ",
                         operand.role, " overlaps ", other.role);
    }
    regions.push_back(region);
  }
  return {};
}

Work sim::callLibrary(LibraryCall call) {
  return [call = std::move(call)](Machine &machine) -> Outcome {
    std::vector<Region> regions;
    if (Outcome fault = checkOperands(call, machine, regions))
      return fault;
    std::vector<void *> pointers;
    Traffic traffic;
    for (const Region &region : regions) {
      Use use = call.operands[pointers.size()].use;
      pointers.push_back(region.data);
      traffic.bytesLoaded += isRead(use) ? region.bytes : 0;
      traffic.bytesStored += isResult(use) ? region.bytes : 0;
      if (use != Use::Read)
        setWritten(region, isResult(use));
      // What is not computed is NaN.
      if (machine.mode == Mode::Sample && isResult(use))
        std::memset(region.data, 0xff, region.bytes);
    }
    if (machine.mode != Mode::Sample)
      call.compute(pointers);
    ++machine.counters.libraryCalls;
    machine.countRun({call.name, "", /*isLibrary=*/true, /*runs=*/1, traffic});
    return {};
  };
}

Work sim::markTemporary(uint64_t address, uint64_t bytes) {
  return [=](Machine &machine) -> Outcome {
    Region region = machine.memory.beginTemporary(address, bytes);
    if (region.bytes != bytes)
      return makeFault(CUDA_ERROR_ILLEGAL_ADDRESS, "a temporary of ", bytes,
                       " bytes does not lie within an allocation");
    // A sample leaves most of a tensor unwritten. Zeros are valid indices.
    if (machine.mode == Mode::Sample)
      std::fill_n(region.data, bytes, std::byte());
    else
      setWritten(region, false);
    return {};
  };
}

Work sim::markResult(uint64_t address, uint64_t bytes) {
  return [=](Machine &machine) -> Outcome {
    machine.memory.endTemporaries(address, bytes);
    return {};
  };
}
