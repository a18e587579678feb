#include "executor/training/all_reduce.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "framework/ir/program_names.h"

namespace weir {
namespace {

struct Bucket {
  std::vector<Gradient*> gradients;
  size_t bytes = 0;
  // The index of the op after the one that writes its last gradient.
  size_t ready_at = 0;
};

std::vector<Bucket> FillBuckets(const Program& program, std::vector<Gradient>& gradients,
                                size_t bucket_bytes) {
  std::unordered_map<std::string, const TensorType*> types;
  for (const Persistable& kept : program.persistables()) types[kept.name] = &kept.type;
  std::unordered_map<std::string, Gradient*> by_name;
  for (Gradient& gradient : gradients) by_name[gradient.gradient] = &gradient;

  std::vector<Bucket> buckets;
  std::map<DType, size_t> filling;
  const std::vector<Op>& ops = program.global_block().ops;
  for (size_t index = 0; index < ops.size(); ++index) {
    for (const std::string& output : ops[index].outputs) {
      const auto found = by_name.find(output);
      if (found == by_name.end()) continue;
      const TensorType& type = *types.at(found->second->variable);
      const auto [open, is_new] = filling.try_emplace(type.dtype, buckets.size());
      if (is_new) buckets.emplace_back();
      Bucket& bucket = buckets[open->second];
      bucket.gradients.push_back(found->second);
      bucket.bytes +=
          static_cast<size_t>(type.shape().value_or(Shape{}).element_count()) * SizeOf(type.dtype);
      bucket.ready_at = index + 1;
      if (bucket.bytes >= bucket_bytes) filling.erase(open);
    }
  }
  std::ranges::stable_sort(buckets, {}, &Bucket::ready_at);
  return buckets;
}

}  // namespace

std::vector<Gradient> AppendAllReduce(Program& program, std::vector<Gradient> gradients,
                                      size_t bucket_bytes) {
  UniqueNames names = NamesIn(program);
  size_t inserted = 0;
  for (const Bucket& bucket : FillBuckets(program, gradients, bucket_bytes)) {
    const std::string ticket = names.Take("all_reduce");
    Op start{.type = "all_reduce", .outputs = {ticket}, .name = ticket, .role = OpRole::kBackward};
    Op wait{.type = "all_reduce_wait",
            .inputs = {ticket},
            .name = names.Take(ticket + "/wait"),
            .role = OpRole::kBackward};
    for (Gradient* gradient : bucket.gradients) {
      start.inputs.push_back(gradient->gradient);
      wait.inputs.push_back(gradient->variable);
      gradient->gradient = wait.outputs.emplace_back(names.Take(gradient->gradient + "/all_ranks"));
    }
    program.InsertOp(0, bucket.ready_at + inserted++, std::move(start));
    program.AppendOp(0, std::move(wait));
  }
  return gradients;
}

}  // namespace weir
