//===- Context.cpp - A library's contexts, errors and memory --------------===//

#include "Context.h"

#include "Processor.h"
#include "Program.h"
#include "nn/Runtime/Context.h"

#include <cstdio>
#include <iterator>
#include <memory>
#include <new>

using namespace mlir::nn;
using namespace mlir::nn::library;

static_assert(int{NNLIB_CHECK_FAILED} == NN_CHECK_FAILED &&
              int{NNLIB_OUT_OF_MEMORY} == NN_OUT_OF_MEMORY &&
              int{NNLIB_RESULT_TOO_LARGE} == NN_RESULT_TOO_LARGE &&
              int{NNLIB_INVALID_ARGUMENT} == NN_INVALID_ARGUMENT &&
              int{NNLIB_DEVICE_ERROR} == NN_DEVICE_ERROR);

/// Not a string, whose destructor would keep the library from being unloaded.
static thread_local char threadError[1024];

nnlib_context::nnlib_context() : runtime(nnContextCreate()) {}

nnlib_context::~nnlib_context() {
  for (auto [data, bytes] : allocations)
    nnLibraryBackend->free(runtime, data);
  nnContextDestroy(runtime);
}

nnlib_status nnlib_context::check(NnStatus status) {
  if (status != NN_OK)
    error = nnContextGetError(runtime);
  return static_cast<nnlib_status>(status);
}

bool nnlib_context::overruns(const void *data, int64_t bytes) const {
  auto next = allocations.upper_bound(data);
  if (next == allocations.begin())
    return false;
  auto [start, size] = *std::prev(next);
  int64_t offset =
      reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(start);
  return (offset == 0 || offset < size) && bytes > size - offset;
}

static void setThreadError(const std::string &text) {
  std::snprintf(threadError, sizeof(threadError), "%s", text.c_str());
}

nnlib_status library::fail(nnlib_context *context, nnlib_status status,
                           const std::string &message) {
  if (context)
    context->error = "error: " + message;
  else
    setThreadError("error: " + message);
  return status;
}

bool library::enter(nnlib_context *context) {
  if (context)
    context->error.clear();
  else
    refuse(nullptr, "the context is null");
  return context != nullptr;
}

nnlib_status nnlib_create_context(const nnlib_options *options,
                                  nnlib_context **context) {
  setThreadError("");
  if (!context)
    return refuse(nullptr, "the place for the context is null");
  *context = nullptr;
  nnlib_options chosen = options ? *options : nnlib_options{};
  if (chosen.threads < 0 || chosen.threads > NN_MAX_THREADS)
    return refuse(nullptr, "threads is " + std::to_string(chosen.threads) +
                               ", but must be from 0 to " +
                               std::to_string(NN_MAX_THREADS));
  if (std::string missing = findMissingFeatures(nnLibraryFeatures);
      !missing.empty())
    return fail(nullptr, NNLIB_UNSUPPORTED_PROCESSOR,
                std::string("the library was compiled for --cpu=") +
                    nnLibraryDescription.cpu + ", but this processor lacks " +
                    missing);

  std::unique_ptr<nnlib_context> created(new (std::nothrow) nnlib_context);
  if (!created || !created->runtime)
    return fail(nullptr, NNLIB_OUT_OF_MEMORY, "out of memory");
  nnContextSetThreadCount(created->runtime, chosen.threads);
  nnlib_status status =
      created->check(nnLibraryBackend->open(created->runtime, chosen.device));
  if (status == NNLIB_OK)
    *context = created.release();
  else
    setThreadError(created->error);
  return status;
}

void nnlib_destroy_context(nnlib_context *context) { delete context; }

nnlib_status nnlib_set_parallel_for(nnlib_context *context,
                                    nnlib_parallel_for parallelFor,
                                    void *userData) {
  if (!enter(context))
    return NNLIB_INVALID_ARGUMENT;
  nnContextSetParallelFor(context->runtime, parallelFor, userData);
  return NNLIB_OK;
}

const char *nnlib_get_error(const nnlib_context *context) {
  return context ? context->error.c_str() : threadError;
}

int64_t nnlib_get_peak_bytes(const nnlib_context *context) {
  return context ? nnContextGetPeakBytes(context->runtime) : 0;
}

const nnlib_description *nnlib_describe() { return &nnLibraryDescription; }

nnlib_status nnlib_allocate(nnlib_context *context, int64_t bytes,
                            void **data) {
  if (data)
    *data = nullptr;
  if (!enter(context))
    return NNLIB_INVALID_ARGUMENT;
  if (!data)
    return refuse(context, "the place for the memory is null");
  if (bytes < 0)
    return refuse(context, "cannot allocate a negative number of bytes");
  nnlib_status status =
      context->check(nnLibraryBackend->allocate(context->runtime, bytes, data));
  if (status == NNLIB_OK)
    context->allocations.emplace(*data, bytes);
  return status;
}

nnlib_status nnlib_free(nnlib_context *context, void *data) {
  if (!enter(context))
    return NNLIB_INVALID_ARGUMENT;
  if (!data)
    return NNLIB_OK;
  if (!context->allocations.erase(data))
    return refuse(context,
                  "cannot free memory that this context did not allocate");
  return context->check(nnLibraryBackend->free(context->runtime, data));
}

static nnlib_status transfer(nnlib_context *context, Backend::Copy *copy,
                             void *destination, const void *source,
                             int64_t bytes) {
  if (!enter(context))
    return NNLIB_INVALID_ARGUMENT;
  if (bytes < 0)
    return refuse(context, "cannot copy a negative number of bytes");
  if (bytes == 0)
    return NNLIB_OK;
  if (!destination || !source)
    return refuse(context, "cannot copy to or from null");
  if (context->overruns(destination, bytes) || context->overruns(source, bytes))
    return refuse(context, "a copy of " + std::to_string(bytes) +
                               " bytes runs past the end of an allocation");
  return context->check(copy(context->runtime, destination, source, bytes));
}

nnlib_status nnlib_upload(nnlib_context *context, void *destination,
                          const void *source, int64_t bytes) {
  return transfer(context, nnLibraryBackend->upload, destination, source,
                  bytes);
}

nnlib_status nnlib_download(nnlib_context *context, void *destination,
                            const void *source, int64_t bytes) {
  return transfer(context, nnLibraryBackend->download, destination, source,
                  bytes);
}
