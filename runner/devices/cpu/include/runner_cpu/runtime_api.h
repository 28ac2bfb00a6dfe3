// The common part of the CUDA runtime, for host functions. All work is done at once, so streams
// and events have nothing to wait for. library.py provides the services.
#pragma once

enum cudaComputeMode { cudaComputeModeDefault, cudaComputeModeProhibited = 2 };

struct cudaDeviceProp {
  char name[256] = "cpu";
  int major = 9, minor = 0, warpSize = 32, multiProcessorCount;
  int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048;
  int maxBlocksPerMultiProcessor = 32, regsPerBlock = 65536, regsPerMultiprocessor = 65536;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {INT_MAX, 65535, 65535};
  int l2CacheSize, cooperativeLaunch = 0, computeMode = cudaComputeModeDefault, clockRate = 1000000;
  size_t totalGlobalMem, totalConstMem = 64 << 10, sharedMemPerBlock = 48 << 10;
  size_t sharedMemPerBlockOptin = 227 << 10, sharedMemPerMultiprocessor = 228 << 10;
};

struct CUevent_st {
  long long ns;
};

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1,
  cudaSharedmemCarveoutMaxShared = 100
};
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual
};
enum {
  cudaStreamDefault,
  cudaStreamNonBlocking,
  cudaHostAllocDefault = 0,
  cudaHostRegisterDefault = 0
};
enum { cudaEventDefault, cudaEventBlockingSync, cudaEventDisableTiming };

// clang-format off
#define __RUNNER_ATTRIBUTES(row)                                \
  row(MultiProcessorCount, multiProcessorCount)                 \
  row(ComputeCapabilityMajor, major)                            \
  row(ComputeCapabilityMinor, minor)                            \
  row(WarpSize, warpSize)                                       \
  row(MaxThreadsPerBlock, maxThreadsPerBlock)                   \
  row(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor) \
  row(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor)   \
  row(MaxRegistersPerBlock, regsPerBlock)                       \
  row(MaxRegistersPerMultiprocessor, regsPerMultiprocessor)     \
  row(MaxBlockDimX, maxThreadsDim[0])                           \
  row(MaxBlockDimY, maxThreadsDim[1])                           \
  row(MaxBlockDimZ, maxThreadsDim[2])                           \
  row(MaxGridDimX, maxGridSize[0])                              \
  row(MaxGridDimY, maxGridSize[1])                              \
  row(MaxGridDimZ, maxGridSize[2])                              \
  row(L2CacheSize, l2CacheSize)                                 \
  row(CooperativeLaunch, cooperativeLaunch)                     \
  row(ComputeMode, computeMode)                                 \
  row(ClockRate, clockRate)                                     \
  row(TotalConstantMemory, totalConstMem)                       \
  row(MaxSharedMemoryPerBlock, sharedMemPerBlock)               \
  row(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin)     \
  row(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor)
// clang-format on
#define __RUNNER_NAME(name, field) cudaDevAttr##name,
#define __RUNNER_FIELD(name, field) size_t(device.field),
enum cudaDeviceAttr { __RUNNER_ATTRIBUTES(__RUNNER_NAME) };

inline cudaError_t cudaGetLastError();
inline const char* cudaGetErrorName(cudaError_t);
inline const char* cudaGetErrorString(cudaError_t);
#include "../../../host/call.h"

namespace runner_cpu {

struct Services {
  bool (*launch)(const char* name, Entry, const void* closure, const dim3* grid, const dim3* block,
                 size_t shared_bytes);
  void* (*allocate)(size_t bytes, const char* file, int line);
  bool (*free)(void*);
  bool (*fits)(const char* access, const void* start, size_t bytes);
  size_t global_bytes;
  int multiprocessors, l2_bytes;
};

inline Services services;
inline cudaError_t last_error;
inline size_t most_dynamic_shared = 48 << 10;

inline cudaError_t unless(bool fine, cudaError_t error = cudaErrorInvalidValue) {
  return fine ? cudaSuccess : last_error = error;
}

// A service has failed, and holds the reason.
[[noreturn]] inline void stop() {
  if (!runner_host::may_leave()) abort();
  runner_host::leave(runner_host::Outcome::stopped);
}

// `rows` times `width` bytes, `pitch` apart, must end inside the array in which they start.
inline void require_room(const char* access, const void* start, size_t pitch, size_t width,
                         size_t rows) {
  if (services.fits && !services.fits(access, start, (rows - 1) * pitch + width)) stop();
}

inline cudaDeviceProp properties() {
  cudaDeviceProp device;
  device.multiProcessorCount = services.multiprocessors;
  device.l2CacheSize = services.l2_bytes;
  device.totalGlobalMem = services.global_bytes;
  return device;
}

template <class Closure>
__attribute__((flatten)) inline void one_thread(Closure closure) {
  closure();
}

// library_compiler.py finds the kernels by this name.
template <class Closure>
__attribute__((flatten)) void launched_entry(const Work* work, const Span* begin, const Span* end) {
  Work own = *work;
  own.args = static_cast<const void* const*>(work->args[0]);
  __runner_run<&one_thread<Closure>>(&own, begin, end);
}

inline bool is_valid(dim3 grid, dim3 block) {
  return grid.x && grid.y && grid.z && grid.x <= INT_MAX && grid.y <= 65535 && grid.z <= 65535 &&
         double(block.x) * block.y * block.z <= 1024 && block.x && block.y && block.z &&
         block.z <= 64;
}

// A list in braces, or 0 for a pointer, is an argument only where its parameter's type is known.
template <class Launch, class Fits, class... Parameters>
struct TypedLaunch {
  Launch launch;
  void operator()(Parameters... args) const { launch(args...); }
  template <class... Args, class = std::enable_if_t<std::is_invocable_v<Fits, Args...>>>
  void operator()(Args... args) const {
    launch(args...);
  }
};

template <class Launch, class Fits>
struct Typer {
  template <class... Parameters>
  TypedLaunch<Launch, Fits, Parameters...> operator()(void (*)(Parameters...)) const;
};

// The arguments are evaluated once, and the kernel is then called by name, as overloads need.
template <class Kernel, class Fits, class Find>
auto configure(const char* name, Kernel kernel, Fits, Find, dim3 grid, dim3 block,
               size_t shared_bytes = 0, cudaStream_t = nullptr) {
  if (runner_cpu_in_kernel()) fail(Fault::unsupported, "a launch from a kernel", {"", 0});
  const auto launch = [=](auto... args) {
    if (unless(is_valid(grid, block), cudaErrorInvalidConfiguration)) return;
    if (unless(shared_bytes <= most_dynamic_shared)) return;
    const auto closure = [=] { kernel(args...); };
    const Entry entry = launched_entry<decltype(closure)>;
    if (!services.launch(name, entry, &closure, &grid, &block, shared_bytes)) stop();
  };
  if constexpr (std::is_invocable_v<Find, Typer<decltype(launch), Fits>>)
    return std::remove_pointer_t<std::invoke_result_t<Find, Typer<decltype(launch), Fits>>>{launch};
  else
    return launch;
}

// A symbol is the variable itself, or its address as a `const void*`. CUDA's overloads take any
// other pointer, such as `&variable`, for a variable of the host's, and refuse it.
template <class Symbol>
char* inside(Symbol&& symbol, size_t offset, size_t bytes) {
  if constexpr (std::is_same_v<std::decay_t<Symbol>, const void*>)
    return (char*)symbol + offset;
  else if constexpr (std::is_lvalue_reference_v<Symbol>)
    return offset + bytes <= sizeof symbol ? (char*)&symbol + offset : nullptr;
  else
    return nullptr;
}

}  // namespace runner_cpu

// rewriting.py turns `kernel<<<shape>>>` into `configure(__runner_kernel(kernel), shape)`.
#define __runner_kernel(...)                                                   \
  #__VA_ARGS__, [&](const auto&... __args) { __VA_ARGS__(__args...); },        \
      [&](const auto&... __args) -> decltype(void(__VA_ARGS__(__args...))) {}, \
      [&](auto __typer) -> decltype(__typer(__VA_ARGS__))* { return nullptr; }

__RUNNER_EXPORT __attribute__((used, weak)) void runner_cpu_connect(runner_cpu::Services* given) {
  runner_cpu::services = *given;
}

inline cudaError_t cudaPeekAtLastError() { return runner_cpu::last_error; }
inline cudaError_t cudaGetLastError() { return std::exchange(runner_cpu::last_error, cudaSuccess); }
inline const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess                     ? "cudaSuccess"
         : error == cudaErrorInvalidValue         ? "cudaErrorInvalidValue"
         : error == cudaErrorMemoryAllocation     ? "cudaErrorMemoryAllocation"
         : error == cudaErrorInvalidConfiguration ? "cudaErrorInvalidConfiguration"
                                                  : "cudaErrorUnknown";
}
inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess                     ? "no error"
         : error == cudaErrorInvalidValue         ? "invalid argument"
         : error == cudaErrorMemoryAllocation     ? "out of memory"
         : error == cudaErrorInvalidConfiguration ? "invalid configuration argument"
                                                  : "unknown error";
}

template <class Element>
cudaError_t cudaMalloc(Element** pointer, size_t bytes, runner_cpu::Site site = {}) {
  const auto allocate = runner_cpu::services.allocate;  // none while statics are initialised
  *pointer = allocate && bytes ? (Element*)allocate(bytes, site.file, site.line) : nullptr;
  return runner_cpu::unless(*pointer || !bytes, cudaErrorMemoryAllocation);
}
inline cudaError_t cudaFree(void* pointer) {
  return runner_cpu::unless(!pointer || runner_cpu::services.free(pointer));
}
#define __RUNNER_LIKE_MALLOC(name, Extra)                                                     \
  template <class Element>                                                                    \
  cudaError_t name(Element** pointer, size_t bytes, Extra = {}, runner_cpu::Site site = {}) { \
    return cudaMalloc(pointer, bytes, site);                                                  \
  }
__RUNNER_LIKE_MALLOC(cudaMallocAsync, cudaStream_t)
__RUNNER_LIKE_MALLOC(cudaMallocManaged, unsigned)
__RUNNER_LIKE_MALLOC(cudaMallocHost, unsigned)
__RUNNER_LIKE_MALLOC(cudaHostAlloc, unsigned)
template <class Element>
cudaError_t cudaMallocPitch(Element** pointer, size_t* pitch, size_t width, size_t height,
                            runner_cpu::Site site = {}) {
  *pitch = (width + 511) / 512 * 512;  // as on a GPU, so that code which ignores it fails here too
  return cudaMalloc(pointer, *pitch * height, site);
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
inline cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }
inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return *free = *total = runner_cpu::services.global_bytes, cudaSuccess;
}

inline cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source,
                                     size_t source_pitch, size_t width, size_t height,
                                     cudaMemcpyKind, cudaStream_t = nullptr) {
  if (!width || !height) return cudaSuccess;
  if (auto error = runner_cpu::unless(target && source)) return error;
  runner_cpu::require_room("cudaMemcpy writes", target, target_pitch, width, height);
  runner_cpu::require_room("cudaMemcpy reads", source, source_pitch, width, height);
  for (size_t row = 0; row < height; ++row)
    memmove((char*)target + row * target_pitch, (const char*)source + row * source_pitch, width);
  return cudaSuccess;
}
inline cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int byte, size_t width,
                                     size_t height, cudaStream_t = nullptr) {
  if (!width || !height) return cudaSuccess;
  if (auto error = runner_cpu::unless(target)) return error;
  runner_cpu::require_room("cudaMemset writes", target, pitch, width, height);
  for (size_t row = 0; row < height; ++row) memset((char*)target + row * pitch, byte, width);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes,
                                   cudaMemcpyKind kind = cudaMemcpyDefault,
                                   cudaStream_t = nullptr) {
  return cudaMemcpy2DAsync(target, 0, source, 0, bytes, 1, kind);
}
inline cudaError_t cudaMemsetAsync(void* target, int byte, size_t bytes, cudaStream_t = nullptr) {
  return cudaMemset2DAsync(target, 0, byte, bytes, 1);
}
template <class Symbol>
cudaError_t cudaMemcpyToSymbolAsync(Symbol&& symbol, const void* source, size_t bytes,
                                    size_t offset = 0, cudaMemcpyKind = cudaMemcpyDefault,
                                    cudaStream_t = nullptr) {
  return cudaMemcpyAsync(runner_cpu::inside((Symbol&&)symbol, offset, bytes), source, bytes);
}
template <class Symbol>
cudaError_t cudaMemcpyFromSymbolAsync(void* target, Symbol&& symbol, size_t bytes,
                                      size_t offset = 0, cudaMemcpyKind = cudaMemcpyDefault,
                                      cudaStream_t = nullptr) {
  return cudaMemcpyAsync(target, runner_cpu::inside((Symbol&&)symbol, offset, bytes), bytes);
}
template <class Symbol>
cudaError_t cudaGetSymbolAddress(void** pointer, Symbol&& symbol) {
  return runner_cpu::unless(*pointer = runner_cpu::inside((Symbol&&)symbol, 0, 0));
}
template <class Symbol>
cudaError_t cudaGetSymbolSize(size_t* bytes, const Symbol& symbol) {
  return *bytes = sizeof symbol, cudaSuccess;
}
#define cudaMemcpy cudaMemcpyAsync
#define cudaMemcpy2D cudaMemcpy2DAsync
#define cudaMemset cudaMemsetAsync
#define cudaMemset2D cudaMemset2DAsync
#define cudaMemcpyToSymbol cudaMemcpyToSymbolAsync
#define cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync

#define __RUNNER_NOTHING(name, ...) \
  inline cudaError_t name(__VA_ARGS__) { return cudaSuccess; }
__RUNNER_NOTHING(cudaSetDevice, int)
__RUNNER_NOTHING(cudaDeviceSynchronize)
__RUNNER_NOTHING(cudaDeviceReset)
__RUNNER_NOTHING(cudaStreamSynchronize, cudaStream_t)
__RUNNER_NOTHING(cudaStreamQuery, cudaStream_t)
__RUNNER_NOTHING(cudaStreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned = 0)
__RUNNER_NOTHING(cudaStreamDestroy, cudaStream_t)
__RUNNER_NOTHING(cudaEventSynchronize, cudaEvent_t)
__RUNNER_NOTHING(cudaEventQuery, cudaEvent_t)
__RUNNER_NOTHING(cudaHostRegister, void*, size_t, unsigned)
__RUNNER_NOTHING(cudaHostUnregister, void*)
__RUNNER_NOTHING(cudaProfilerStart)
__RUNNER_NOTHING(cudaProfilerStop)
__RUNNER_NOTHING(cudaDeviceSetCacheConfig, cudaFuncCache)
template <class Kernel>
__RUNNER_NOTHING(cudaFuncSetCacheConfig, Kernel, cudaFuncCache)
inline int nvtxRangePush(const char*) {
  return 0;
}
inline int nvtxRangePushA(const char*) { return 0; }
inline int nvtxRangePop() { return 0; }

#define cudaStreamLegacy cudaStream_t(1)
#define cudaStreamPerThread cudaStream_t(2)
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned = 0) {
  return *stream = cudaStreamPerThread, cudaSuccess;
}
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = 0;
  return cudaSuccess;
}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned = 0) {
  return *event = new CUevent_st{}, cudaSuccess;
}
#define cudaStreamCreate cudaStreamCreateWithFlags
#define cudaEventCreate cudaEventCreateWithFlags
inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t = nullptr) {
  return event->ns = clock64(), cudaSuccess;
}
inline cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return *ms = (end->ns - start->ns) / 1e6, cudaSuccess;
}

inline cudaError_t cudaGetDevice(int* index) { return *index = 0, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
  return *device = runner_cpu::properties(), cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const cudaDeviceProp device = runner_cpu::properties();
  const size_t values[] = {__RUNNER_ATTRIBUTES(__RUNNER_FIELD)};
  return *value = values[attribute], cudaSuccess;
}

// What one kernel is allowed, all are.
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  const bool fits = size_t(value) <= runner_cpu::properties().sharedMemPerBlockOptin;
  if (fits && size_t(value) > runner_cpu::most_dynamic_shared)
    runner_cpu::most_dynamic_shared = value;
  return runner_cpu::unless(fits);
}
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int, size_t) {
  return *blocks = 1, cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel, size_t = 0,
                                               int most = 0) {
  *blocks = runner_cpu::services.multiprocessors;
  return *threads = most && most < 256 ? most : 256, cudaSuccess;
}
