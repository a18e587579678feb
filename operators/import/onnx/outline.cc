#include "operators/import/onnx/outline.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

// Protobuf reads 100 levels of messages. A sub-graph takes three, and its declared types five more.
constexpr int kMaxGraphDepth = 30;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// What a length-delimited field holds.
enum class Content : uint8_t {
  kModel,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kPayload,
  kUnused,
  kOther
};

struct Field {
  Content message;
  uint64_t number;
  Content content;
};

// The numbers are those of onnx.proto. Unused fields are often most of an outline: PyTorch writes
// a stack trace into every node.
constexpr std::array kFields = {
    Field{Content::kModel, 7, Content::kGraph},          // graph
    Field{Content::kModel, 20, Content::kUnused},        // training_info
    Field{Content::kModel, 25, Content::kFunction},      // functions
    Field{Content::kFunction, 7, Content::kNode},        // node
    Field{Content::kFunction, 11, Content::kAttribute},  // attribute_proto
    Field{Content::kFunction, 12, Content::kUnused},     // value_info
    Field{Content::kGraph, 1, Content::kNode},           // node
    Field{Content::kGraph, 5, Content::kTensor},         // initializer
    Field{Content::kGraph, 13, Content::kUnused},        // value_info
    Field{Content::kNode, 5, Content::kAttribute},       // attribute
    Field{Content::kNode, 6, Content::kUnused},          // doc_string
    Field{Content::kNode, 9, Content::kUnused},          // metadata_props
    Field{Content::kAttribute, 5, Content::kTensor},     // t
    Field{Content::kAttribute, 6, Content::kGraph},      // g
    Field{Content::kTensor, 9, Content::kPayload},       // raw_data
};

Content ContentOf(Content message, uint64_t number) {
  for (const Field& field : kFields) {
    if (field.message == message && field.number == number) return field.content;
  }
  return Content::kOther;
}

void AppendVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

class Outliner {
 public:
  explicit Outliner(const ByteSource& source) : source_(source) {}

  // Copies the fields from the current position up to `end`.
  std::string Message(Content message, size_t end, int graph_depth) {
    if (message == Content::kGraph && graph_depth++ > kMaxGraphDepth) {
      Fail("its sub-graphs nest more than {} deep. Flatten them.", kMaxGraphDepth);
    }
    std::string out;
    while (position_ < end) {
      const uint64_t tag = Varint(end);
      const uint64_t wire_type = tag & 7;
      if (wire_type == kDelimited) {
        Delimited(tag, ContentOf(message, tag >> 3), end, graph_depth, out);
        continue;
      }
      AppendVarint(tag, out);
      if (wire_type == kVarint) {
        AppendVarint(Varint(end), out);
      } else if (wire_type == kFixed32 || wire_type == kFixed64) {
        Copy(Within(wire_type == kFixed32 ? 4 : 8, end), out);
      } else {
        FailAsDamaged(fmt::format("no field starts at byte {}", position_ - 1));
      }
    }
    return out;
  }

 private:
  void Delimited(uint64_t tag, Content content, size_t end, int graph_depth, std::string& out) {
    const size_t size = Within(Varint(end), end);
    if (content == Content::kUnused) {
      position_ += size;
      return;
    }
    AppendVarint(tag, out);
    if (content == Content::kOther) {
      AppendVarint(size, out);
      Copy(size, out);
    } else if (content == Content::kPayload) {
      const ByteRange range = {position_, size};
      AppendVarint(sizeof range, out);
      out.append(reinterpret_cast<const char*>(&range), sizeof range);
      position_ += size;
    } else {
      const std::string inner = Message(content, position_ + size, graph_depth);
      AppendVarint(inner.size(), out);
      out += inner;
    }
  }

  size_t Within(uint64_t size, size_t end) const {
    if (size > end - position_) {
      FailAsDamaged(fmt::format("the field at byte {} runs past the end", position_));
    }
    return size;
  }

  uint64_t Varint(size_t end) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      Within(1, end);
      const auto byte = static_cast<uint8_t>(Take(1)[0]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    FailAsDamaged(fmt::format("the number at byte {} is too long", position_));
  }

  void Copy(size_t size, std::string& out) {
    while (size > 0) {
      const std::string_view piece = Take(size);
      out += piece;
      size -= piece.size();
    }
  }

  // Consumes at least one byte and at most `most`.
  std::string_view Take(size_t most) {
    if (position_ >= window_start_ + window_.size()) {
      constexpr size_t kWindowBytes = 16 << 10;
      window_start_ = position_;
      window_.resize(std::min(kWindowBytes, source_.size() - position_));
      source_.Read(position_, window_.size(), window_.data());
    }
    const auto piece = std::string_view(window_).substr(position_ - window_start_, most);
    position_ += piece.size();
    return piece;
  }

  const ByteSource& source_;
  size_t position_ = 0;
  std::string window_;
  size_t window_start_ = 0;
};

std::string Outline(const ByteSource& source, Content message) {
  if (source.size() == 0) Fail("it is empty. Export or download it again.");
  return Outliner(source).Message(message, source.size(), 0);
}

}  // namespace

std::string OutlineOfModel(const ByteSource& source) { return Outline(source, Content::kModel); }

std::string OutlineOfTensor(const ByteSource& source) { return Outline(source, Content::kTensor); }

ByteRange PayloadRange(const std::string& raw_data) {
  ByteRange range;
  if (raw_data.size() != sizeof range) FailAsDamaged("a tensor is malformed");
  std::memcpy(&range, raw_data.data(), sizeof range);
  return range;
}

void FailAsDamaged(const std::string& symptom) {
  Fail("it is truncated, damaged or not ONNX ({}). Export or download it again.", symptom);
}

}  // namespace weir::onnx_import
