#include "platform/collective/communicator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "weir/error.h"

namespace weir {

Communicator& Communicator::World() {
  // Never destroyed, since its thread may be waiting for a rank that has died.
  static Communicator& world = *new Communicator;
  return world;
}

Communicator::Communicator() {
  if (!OpenMpi::IsLaunched()) return;
  if (mpi_.emplace().allows_other_threads()) std::thread([this] { Serve(); }).detach();
  const auto leave = [](int status, void* self) {
    if (status == 0) static_cast<Communicator*>(self)->Leave();
  };
  on_exit(leave, this);
}

void Communicator::Leave() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return std::ranges::all_of(started_, &Transfer::done); });
  try {
    if (mpi_) mpi_->Finalize();
  } catch (const Error&) {
    return;  // The launcher reports a rank that did not leave properly.
  }
}

void Communicator::Exchange(Transfer& transfer) const {
  try {
    if (mpi_) mpi_->Sum(transfer.elements.data(), transfer.count, transfer.dtype);
  } catch (...) {
    transfer.error = std::current_exception();
  }
}

void Communicator::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    const auto next = std::ranges::find(started_, false, &Transfer::done);
    if (next == started_.end()) {
      changed_.wait(lock);
      continue;
    }
    lock.unlock();
    Exchange(*next);
    lock.lock();
    next->done = true;
    changed_.notify_all();
  }
}

int64_t Communicator::StartSum(DType dtype, int64_t count,
                               const std::function<void(std::byte*)>& fill) {
  const size_t bytes = static_cast<size_t>(count) * SizeOf(dtype);
  const std::scoped_lock lock(mutex_);
  auto transfer = std::ranges::find_if(
      spare_, [&](const Transfer& spare) { return spare.dtype == dtype && spare.count == count; });
  if (transfer == spare_.end()) {
    constexpr size_t kMaxSpares = 1024;
    if (spare_.size() > kMaxSpares) spare_.clear();
    transfer =
        spare_.insert(spare_.end(), {.dtype = dtype, .count = count, .elements = Buffer(bytes)});
  }
  fill(transfer->elements.data());
  transfer->ticket = next_ticket_++;
  transfer->error = nullptr;
  transfer->done = !mpi_ || !mpi_->allows_other_threads();
  if (transfer->done) Exchange(*transfer);
  started_.splice(started_.end(), spare_, transfer);
  changed_.notify_all();
  return transfer->ticket;
}

void Communicator::FinishSum(int64_t ticket, DType dtype, int64_t count,
                             const std::function<void(const std::byte*)>& read) {
  std::unique_lock lock(mutex_);
  const auto transfer = std::ranges::find(started_, ticket, &Transfer::ticket);
  if (transfer == started_.end() || transfer->dtype != dtype || transfer->count != count) {
    throw Error(
        "the ticket is not that of an unfinished all_reduce of such tensors. Wait once for "
        "each all_reduce, with tensors of the same types.");
  }
  transfer->ticket = 0;
  changed_.wait(lock, [&] { return transfer->done; });
  spare_.splice(spare_.end(), started_, transfer);
  if (transfer->error) std::rethrow_exception(transfer->error);
  read(transfer->elements.data());
}

void Communicator::Sum(std::span<double> values) {
  if (values.empty()) return;
  const int64_t ticket = StartSum(DType::kF64, std::ssize(values), [&](std::byte* elements) {
    std::memcpy(elements, values.data(), values.size_bytes());
  });
  FinishSum(ticket, DType::kF64, std::ssize(values),
            [&](const std::byte* sums) { std::memcpy(values.data(), sums, values.size_bytes()); });
}

}  // namespace weir
