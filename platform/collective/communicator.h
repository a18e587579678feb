#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <span>

#include "platform/collective/open_mpi.h"
#include "platform/runtime/buffer.h"

namespace weir {

// The processes of one job. All must start the same sums in the same order.
//
// A process leaves the job when it exits with status 0. One that ends in any other way does not
// wait for the others, so that the launcher sees it fail and stops them.
class Communicator {
 public:
  // Without mpirun, a job of one process, for which MPI is not loaded.
  static Communicator& World();

  int rank() const { return mpi_ ? mpi_->rank() : 0; }
  int size() const { return mpi_ ? mpi_->size() : 1; }

  // Replaces the values with their sums over all ranks.
  void Sum(std::span<double> values);

  // Starts to sum the f32 or f64 elements that `fill` writes, on a thread of its own, and returns a
  // ticket. The memory is the communicator's, so a caller may abandon the sum.
  int64_t StartSum(DType dtype, int64_t count, const std::function<void(std::byte*)>& fill);
  // Waits for that sum and hands it to `read`. Each ticket is good once.
  void FinishSum(int64_t ticket, DType dtype, int64_t count,
                 const std::function<void(const std::byte*)>& read);

 private:
  struct Transfer {
    int64_t ticket = 0;
    DType dtype = DType::kUnknown;
    int64_t count = 0;
    Buffer elements;
    bool done = false;
    std::exception_ptr error;
  };

  Communicator();
  void Exchange(Transfer& transfer) const;
  [[noreturn]] void Serve();
  void Leave();

  std::optional<OpenMpi> mpi_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t next_ticket_ = 1;
  // In the order in which they were started. Finished ones are kept for their memory.
  std::list<Transfer> started_;
  std::list<Transfer> spare_;
};

}  // namespace weir
