#pragma once

#include <cstdint>

#include "weir/dtype.h"

namespace weir {

// The few calls that Weir makes to Open MPI, on a communicator of its own. The library is found at
// run time, because it must be the one that belongs to the user's mpirun. One thread at a time.
class OpenMpi {
 public:
  // Whether Open MPI's launcher started this process as one of several.
  static bool IsLaunched();

  // Loads the library, and joins the job unless the host has done so.
  OpenMpi();

  int rank() const { return rank_; }
  int size() const { return size_; }
  // False if the host initialised MPI for calls from its main thread only.
  bool allows_other_threads() const { return allows_other_threads_; }

  // Replaces f32 or f64 elements with their sums over all ranks.
  void Sum(void* elements, int64_t count, DType dtype) const;
  // Leaves the job, unless that is the host's to do. It waits for the other ranks.
  void Finalize() const;

 private:
  void AwaitOtherRanks() const;

  void* communicator_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  bool initialized_here_ = false;
  bool allows_other_threads_ = false;
};

}  // namespace weir
