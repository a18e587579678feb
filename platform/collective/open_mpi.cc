// Open MPI has kept this binary interface, libmpi.so.40, since version 3. In it every handle is a
// pointer, and the predefined ones point to exported objects.

#include "platform/collective/open_mpi.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "weir/error.h"

namespace weir {
namespace {

constexpr char kLibraryName[] = "libmpi.so.40";
constexpr int kThreadSerialized = 2;
constexpr uintptr_t kInPlace = 1;
constexpr size_t kMaxErrorText = 1024;
// MPI counts elements in an int.
constexpr int64_t kMaxCount = int64_t{1} << 28;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void OpenLibrary() {
  // Open MPI's own plugins need its symbols to be global.
  constexpr int kMode = RTLD_NOW | RTLD_GLOBAL;
  std::string path = Variable("WEIR_MPI_LIBRARY");
  if (path.empty()) {
    if (dlopen(kLibraryName, kMode | RTLD_NOLOAD) != nullptr) return;
    // From version 5, mpirun says where its libraries are.
    const std::string beside_launcher = Variable("OMPI_LIBDIR_LOC") + "/" + kLibraryName;
    if (dlopen(beside_launcher.c_str(), kMode) != nullptr) return;
    path = kLibraryName;
  }
  if (dlopen(path.c_str(), kMode) == nullptr) {
    throw Error("cannot load Open MPI: " + std::string(dlerror()) +
                ". Set WEIR_MPI_LIBRARY to the libmpi.so.40 that belongs to your mpirun.");
  }
}

void* Symbol(const char* name) {
  // A host that links MPI holds its own copies of the predefined objects.
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) {
    throw Error("the MPI library lacks " + std::string(name) +
                ". Set WEIR_MPI_LIBRARY to the libmpi.so.40 of Open MPI.");
  }
  return address;
}

template <typename... Args>
void Call(const char* function, Args... args) {
  const int status = reinterpret_cast<int (*)(Args...)>(Symbol(function))(args...);
  if (status == 0) return;
  std::array<char, kMaxErrorText> text{};
  int length = 0;
  reinterpret_cast<int (*)(int, char*, int*)>(Symbol("MPI_Error_string"))(status, text.data(),
                                                                          &length);
  throw Error(std::string(function) + " failed with " + text.data() +
              ". Look for another rank that has failed, and start the job again.");
}

}  // namespace

bool OpenMpi::IsLaunched() {
  const auto names_several = [](const char* name) {
    return std::strtol(Variable(name).c_str(), nullptr, 10) > 1;
  };
  if (!Variable("OMPI_COMM_WORLD_SIZE").empty()) return names_several("OMPI_COMM_WORLD_SIZE");
  // Each rank would otherwise do the whole job alone, and write the same files.
  if (names_several("PMI_SIZE")) {
    throw Error("the launcher of this job is not Open MPI's. Start it with Open MPI's mpirun.");
  }
  return false;
}

OpenMpi::OpenMpi() {
  OpenLibrary();
  void* world = Symbol("ompi_mpi_comm_world");
  int initialized = 0;
  int thread_level = 0;
  Call("MPI_Initialized", &initialized);
  initialized_here_ = initialized == 0;
  if (initialized_here_) {
    Call<int*, char***>("MPI_Init_thread", nullptr, nullptr, kThreadSerialized, &thread_level);
  } else {
    Call("MPI_Query_thread", &thread_level);
  }
  allows_other_threads_ = thread_level >= kThreadSerialized;
  Call("MPI_Comm_dup", world, &communicator_);
  Call("MPI_Comm_set_errhandler", communicator_, Symbol("ompi_mpi_errors_return"));
  Call("MPI_Comm_rank", communicator_, &rank_);
  Call("MPI_Comm_size", communicator_, &size_);
}

// A blocking call would spin, on a core that the backward pass needs, until the slowest rank came.
void OpenMpi::AwaitOtherRanks() const {
  void* request = nullptr;
  Call("MPI_Ibarrier", communicator_, &request);
  constexpr int kEagerTests = 32;
  for (int tests = 0, done = 0; done == 0; tests += tests < kEagerTests ? 1 : 0) {
    if (tests == kEagerTests) std::this_thread::sleep_for(std::chrono::microseconds(50));
    Call<void**, int*, void*>("MPI_Test", &request, &done, nullptr);
  }
}

void OpenMpi::Sum(void* elements, int64_t count, DType dtype) const {
  AwaitOtherRanks();
  void* type = Symbol(dtype == DType::kF32 ? "ompi_mpi_float" : "ompi_mpi_double");
  for (int64_t first = 0; first < count; first += kMaxCount) {
    Call("MPI_Allreduce", kInPlace, static_cast<char*>(elements) + first * SizeOf(dtype),
         static_cast<int>(std::min(count - first, kMaxCount)), type, Symbol("ompi_mpi_op_sum"),
         communicator_);
  }
}

void OpenMpi::Finalize() const {
  int finalized = 0;
  Call("MPI_Finalized", &finalized);
  if (initialized_here_ && finalized == 0) Call("MPI_Finalize");
}

}  // namespace weir
