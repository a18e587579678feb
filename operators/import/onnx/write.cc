// Applies Changes to the source's own message, so that all that Weir does not read survives.

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <optional>
#include <unordered_map>
#include <utility>

#include "framework/storage.h"
#include "operators/import/onnx/changes.h"
#include "operators/import/onnx/payloads.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"

namespace weir::onnx_import {
namespace {

namespace fs = std::filesystem;

template <typename T>
using List = google::protobuf::RepeatedPtrField<T>;

// Before it, every initializer had to be an input too.
constexpr int64_t kFirstIrWithFreeInitializers = 4;

template <typename T, typename Predicate>
void EraseIf(List<T>& list, const Predicate& predicate) {
  list.erase(std::remove_if(list.begin(), list.end(), predicate), list.end());
}

// In the order in which the parser numbers them.
void ListGraphs(onnx::GraphProto& graph, std::vector<onnx::GraphProto*>& graphs) {
  graphs.push_back(&graph);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.type() == onnx::AttributeProto::GRAPH)
        ListGraphs(*attribute.mutable_g(), graphs);
    }
  }
}

// Holds the large tensors of a model that is too large for one file. It never replaces a file,
// since the model that is about to be replaced may need that.
class DataFile {
 public:
  explicit DataFile(const fs::path& model) : path_(FreeNameBeside(model)), file_(path_) {}

  void Append(const Tensor& tensor, onnx::TensorProto& proto) {
    // ONNX asks for offsets at which a reader can map the file.
    constexpr size_t kPage = 4096;
    const size_t padding = (kPage - size_ % kPage) % kPage;
    file_.Write(std::string(padding, '\0'));
    size_ += padding;
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", path_.filename().string()},
                                     {"offset", std::to_string(size_)},
                                     {"length", std::to_string(tensor.bytes())}}) {
      onnx::StringStringEntryProto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    file_.Write(BytesOf(tensor));
    size_ += tensor.bytes();
  }

  // Commits this and then the model, or leaves neither.
  void CommitWith(AtomicFile& model) {
    file_.Commit();
    try {
      model.Commit();
    } catch (const Error&) {
      std::error_code ignored;
      fs::remove(path_, ignored);
      throw;
    }
  }

 private:
  static fs::path FreeNameBeside(const fs::path& model) {
    fs::path path = model.string() + ".data";
    std::error_code ignored;
    for (int attempt = 2; fs::exists(fs::symlink_status(path, ignored)); ++attempt) {
      path = fmt::format("{}.{}.data", model.string(), attempt);
    }
    return path;
  }

  fs::path path_;
  AtomicFile file_;
  size_t size_ = 0;
};

class Editor {
 public:
  // `data` may be null.
  Editor(onnx::ModelProto& model, const ByteSource& source, const Changes& changes, DataFile* data)
      : model_(model), changes_(changes), payloads_(source), data_(data) {
    ListGraphs(*model.mutable_graph(), graphs_);
  }

  void Run() {
    const Reads earlier = CountReads();
    for (const Changes::Rewiring& rewiring : changes_.rewirings) {
      graphs_[rewiring.node.graph]
          ->mutable_node(rewiring.node.index)
          ->set_input(static_cast<int>(rewiring.input), rewiring.tensor);
    }
    // Inner graphs come first, so that no edit moves a graph that is still to be visited.
    for (int index = static_cast<int>(graphs_.size()); index-- > 0;) {
      SetTensors(index);
      SetShapes(index);
    }
    for (const auto& [name, tensor] : changes_.new_tensors) AddTensor(name, tensor);
    RemoveOrphans(earlier);
  }

 private:
  using Reads = std::unordered_map<std::string, int>;

  Reads CountReads() {
    std::vector<onnx::GraphProto*> graphs;
    ListGraphs(*model_.mutable_graph(), graphs);
    Reads reads;
    for (const onnx::GraphProto* graph : graphs) {
      for (const onnx::NodeProto& node : graph->node()) {
        for (const std::string& input : node.input()) ++reads[input];
      }
      for (const onnx::ValueInfoProto& value : graph->output()) ++reads[value.name()];
      for (const onnx::ValueInfoProto& value : graph->input()) ++reads[value.name()];
    }
    return reads;
  }

  void Fill(const Tensor& deferred, onnx::TensorProto& proto) {
    constexpr size_t kLeastExternalBytes = 1024;
    const Tensor tensor = Storage::Peek(deferred);
    proto.clear_dims();
    for (const int64_t size : tensor.shape()) proto.add_dims(size);
    proto.set_data_type(CodeOfDType(tensor.dtype()));
    proto.clear_float_data();
    proto.clear_double_data();
    proto.clear_int32_data();
    proto.clear_int64_data();
    proto.clear_uint64_data();
    proto.clear_raw_data();
    proto.clear_external_data();
    proto.clear_data_location();
    if (data_ != nullptr && tensor.bytes() >= kLeastExternalBytes) {
      data_->Append(tensor, proto);
    } else {
      proto.mutable_raw_data()->assign(BytesOf(tensor));
    }
  }

  // The written model may lie in another folder than the source's data files.
  void Internalize(onnx::TensorProto& proto) {
    if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
    std::map<std::string, std::string> entries;
    for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
    Shape shape;
    for (const int64_t size : proto.dims()) shape.push_back(size);
    Fill(payloads_.External(DTypeOfCode(proto.data_type()), shape, entries), proto);
  }

  void MakeConstant(const Tensor& tensor, onnx::NodeProto& node) {
    node.set_op_type("Constant");
    node.clear_input();
    if (node.attribute_size() != 1 || !node.attribute(0).has_t()) {
      node.clear_attribute();
      node.add_attribute()->set_name("value");
      node.mutable_attribute(0)->set_type(onnx::AttributeProto::TENSOR);
    }
    Fill(tensor, *node.mutable_attribute(0)->mutable_t());
  }

  void SetTensors(int index) {
    onnx::GraphProto& graph = *graphs_[index];
    const auto find = [&](const std::string& name) {
      const auto found = changes_.tensors.find({index, name});
      return found == changes_.tensors.end() ? Tensor() : found->second;
    };
    for (onnx::TensorProto& initializer : *graph.mutable_initializer()) {
      const Tensor tensor = find(initializer.name());
      tensor.defined() ? Fill(tensor, initializer) : Internalize(initializer);
    }
    const bool takes_initializers =
        index == 0 && model_.ir_version() >= kFirstIrWithFreeInitializers;
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      const Tensor tensor = node.output_size() == 1 ? find(node.output(0)) : Tensor();
      if (!tensor.defined()) {
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
          if (attribute.has_t()) Internalize(*attribute.mutable_t());
        }
      } else if (node.op_type() == "Identity" && takes_initializers) {
        AddTensor(node.output(0), tensor);
        node.Clear();
      } else {
        MakeConstant(tensor, node);
      }
    }
    EraseIf(*graph.mutable_node(), [](const onnx::NodeProto& node) { return !node.has_op_type(); });
  }

  void AddTensor(const std::string& name, const Tensor& tensor) {
    onnx::GraphProto& graph = *model_.mutable_graph();
    if (model_.ir_version() >= kFirstIrWithFreeInitializers) {
      onnx::TensorProto& initializer = *graph.add_initializer();
      initializer.set_name(name);
      return Fill(tensor, initializer);
    }
    onnx::NodeProto& node = *graph.add_node();
    node.add_output(name);
    MakeConstant(tensor, node);
    List<onnx::NodeProto>& nodes = *graph.mutable_node();
    std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 1, nodes.pointer_end());
  }

  // A declared size that is a name stays. One that is a number is corrected, or left open.
  void SetShapes(int index) {
    onnx::GraphProto& graph = *graphs_[index];
    for (auto* values :
         {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
      for (onnx::ValueInfoProto& value : *values) {
        const auto found = changes_.types.find({index, value.name()});
        if (found == changes_.types.end() || !value.type().tensor_type().has_shape()) continue;
        onnx::TypeProto::Tensor& type = *value.mutable_type()->mutable_tensor_type();
        const std::optional<Dims>& dims = found->second.dims;
        if (dims && std::ssize(*dims) != type.shape().dim_size()) {
          type.mutable_shape()->clear_dim();
          for (const Dim& dim : *dims) type.mutable_shape()->add_dim()->set_dim_value(dim.value());
        }
        for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
          auto& declared = *type.mutable_shape()->mutable_dim(axis);
          if (!declared.has_dim_value()) continue;
          if (dims && (*dims)[axis].is_number()) {
            declared.set_dim_value((*dims)[axis].value());
          } else if (index != 0 || values != graph.mutable_output()) {
            declared.clear_dim_value();
          }
        }
      }
    }
  }

  // Removes from the main graph what only the replaced inputs needed, such as an old last layer.
  void RemoveOrphans(const Reads& earlier) {
    onnx::GraphProto& graph = *model_.mutable_graph();
    Reads reads = CountReads();
    const auto is_orphan = [&](const std::string& name) {
      return earlier.contains(name) && reads[name] == 0;
    };
    for (int index = graph.node_size(); index-- > 0;) {
      const onnx::NodeProto& node = graph.node(index);
      if (node.output_size() != 1 || !is_orphan(node.output(0))) continue;
      for (const std::string& input : node.input()) --reads[input];
      graph.mutable_node()->DeleteSubrange(index, 1);
    }
    const auto names_orphan = [&](const auto& value) { return is_orphan(value.name()); };
    EraseIf(*graph.mutable_initializer(), names_orphan);
    EraseIf(*graph.mutable_value_info(), names_orphan);
  }

  onnx::ModelProto& model_;
  const Changes& changes_;
  Payloads payloads_;
  DataFile* data_;
  std::vector<onnx::GraphProto*> graphs_;
};

// Keeps an Error until protobuf has returned.
class FileStream : public google::protobuf::io::CopyingOutputStream {
 public:
  explicit FileStream(AtomicFile& file) : file_(file) {}

  bool Write(const void* bytes, int size) override {
    try {
      file_.Write({static_cast<const char*>(bytes), static_cast<size_t>(size)});
    } catch (const Error&) {
      error_ = std::current_exception();
    }
    return error_ == nullptr;
  }

  void Serialize(const onnx::ModelProto& model) {
    if (model.ByteSizeLong() > INT_MAX) {
      Fail("it has over 2 GiB in small tensors and nodes. Save it as a .weir model instead.");
    }
    constexpr int kPieceBytes = 1 << 20;
    google::protobuf::io::CopyingOutputStreamAdaptor stream(this, kPieceBytes);
    const bool is_written = model.SerializeToZeroCopyStream(&stream) && stream.Flush();
    if (error_ != nullptr) std::rethrow_exception(error_);
    if (!is_written) Fail("protobuf cannot write it. Save it as a .weir model instead.");
  }

 private:
  AtomicFile& file_;
  std::exception_ptr error_;
};

// At least the size of the model as one file, near enough.
size_t TotalBytes(const Changes& changes) {
  size_t bytes = 0;
  for (const auto& [origin, tensor] : changes.tensors) bytes += tensor.bytes();
  for (const auto& [name, tensor] : changes.new_tensors) bytes += tensor.bytes();
  return bytes;
}

}  // namespace

void WriteChanged(const ByteSource& source, const Changes& changes, const fs::path& path,
                  size_t max_embedded_bytes) {
  AtomicFile file(path);
  onnx::ModelProto model;
  if (source.size() > INT_MAX || !model.ParseFromString(source.Read(0, source.size()))) {
    FailAsDamaged("protobuf cannot parse it");
  }
  std::optional<DataFile> data;
  if (TotalBytes(changes) > max_embedded_bytes) data.emplace(file.target());
  Editor(model, source, changes, data ? &*data : nullptr).Run();
  FileStream(file).Serialize(model);
  data ? data->CommitWith(file) : file.Commit();
}

}  // namespace weir::onnx_import
