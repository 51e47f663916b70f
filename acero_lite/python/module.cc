// The native half of the Python module. It takes only plain values and Arrow C streams; the API
// that users see is in tandem/__init__.py.

#include <map>
#include <optional>

#include "absl/strings/escaping.h"
#include "arrow/c/bridge.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "nanobind/nanobind.h"
#include "nanobind/stl/map.h"
#include "nanobind/stl/optional.h"
#include "nanobind/stl/pair.h"
#include "nanobind/stl/shared_ptr.h"
#include "nanobind/stl/string.h"
#include "nanobind/stl/tuple.h"
#include "nanobind/stl/vector.h"

#include "tandem/acero_lite/formats/text/text_reader.h"
#include "tandem/acero_lite/planner/plan_report.h"
#include "tandem/acero_lite/python/interpreter.h"
#include "tandem/acero_lite/python/shares.h"
#include "tandem/acero_lite/sql/parser.h"
#include "tandem/acero_lite/version.h"
#include "tandem/backends/default.h"

namespace tandem::acero_lite::python {
namespace {

namespace nb = nanobind;
using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

struct PipelineError : std::runtime_error {
  using runtime_error::runtime_error;
};
struct RunError : std::runtime_error {
  using runtime_error::runtime_error;
};

// With the GIL held.
void Raise(const Status& status) {
  if (status.ok()) return;
  const std::string message = Printable(status.message(), /*keep_newlines=*/true);
  PyObject* builtin = absl::IsNotFound(status)        ? PyExc_FileNotFoundError
                      : absl::IsAlreadyExists(status) ? PyExc_FileExistsError
                                                      : nullptr;
  if (builtin != nullptr && PyErr_Occurred() == nullptr) PyErr_SetString(builtin, message.c_str());
  if (PyErr_Occurred() != nullptr)
    throw nb::python_error();  // Also what a signal's handler raised.
  if (absl::IsInvalidArgument(status)) throw PipelineError(message);
  throw RunError(message);
}

template <class T>
T Unwrap(StatusOr<T> result) {
  Raise(result.status());
  return *std::move(result);
}

template <class T>
nb::capsule Capsule(const char* name) {
  return {new T{}, name, [](void* pointer) noexcept {
            const std::unique_ptr<T> owned(static_cast<T*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

// `source()` gives a stream capsule.
StatusOr<ReaderPtr> OpenStream(const nb::object& source) {
  const nb::object capsule = source();
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  return AsStatusOr(arrow::ImportRecordBatchReader(stream));
}

// A user's table. The stream that gave its schema serves the first run, and later ones ask for
// another.
Declaration TableOf(nb::object source, std::optional<std::int64_t> rows) {
  const ReaderPtr first = Unwrap(OpenStream(source));
  const std::shared_ptr<nb::object> shared(new nb::object(std::move(source)),
                                           [](nb::object* object) {
                                             if (!WithGil([&] { object->reset(); }))
                                               object->release();
                                             delete object;
                                           });
  const auto open = [shared, unused = std::make_shared<std::atomic<ReaderPtr>>(first)] {
    StatusOr<ReaderPtr> reader = unused->exchange(nullptr);
    if (*reader != nullptr) return reader;
    reader = absl::CancelledError("Python is exiting");
    WithGil([&] {
      try {
        reader = OpenStream(*shared);
      } catch (nb::python_error& error) {
        reader = absl::UnknownError(nb::str(error.value()).c_str());
      }
    });
    return reader;
  };
  return Declaration::FromReader(first->schema(), open, rows);
}

// A value's kind, and its text.
Expr ParameterOf(const std::string& kind, const std::string& text) {
  if (kind == "text") return text;
  if (std::string bytes; kind == "hex" && absl::HexStringToBytes(text, &bytes))
    return {std::make_shared<arrow::BinaryScalar>(bytes)};
  return Unwrap(ParseExpression(text));
}

// The result as an Arrow reader, in batches of an exact size if one is given.
class ResultReader final : public arrow::RecordBatchReader {
 public:
  ResultReader(std::unique_ptr<ResultStream> stream, StopSource stop,
               std::optional<std::int64_t> batch_rows)
      : stream_(std::move(stream)), stop_(std::move(stop)), batch_rows_(batch_rows) {}

  ~ResultReader() override {
    WithoutGil([this] { stream_.reset(); });
  }

  SchemaPtr schema() const override { return stream_->schema(); }

  arrow::Status ReadNext(RecordBatchPtr* batch) override {
    StatusOr<RecordBatchPtr> next =
        WithoutGil([this] { return batch_rows_ ? NextSized() : Next(); });
    *batch = next.value_or(nullptr);
    last_ = next.status();
    if (interrupted_) RaiseInterruptAgain();
    return last_.ok() ? arrow::Status::OK() : arrow::Status::Invalid(last_.message());
  }

  const Status& last_status() const { return last_; }

 private:
  StatusOr<RecordBatchPtr> Next() { return Await(stream_->Next(), stop_, interrupted_); }

  StatusOr<RecordBatchPtr> NextSized() {
    arrow::RecordBatchVector parts;
    for (std::int64_t wanted = *batch_rows_; wanted > 0;) {
      if (rest_ == nullptr || rest_->num_rows() == 0) {
        TANDEM_ASSIGN_OR_RETURN(rest_, Next());
        if (rest_ == nullptr) break;
      }
      wanted -= parts.emplace_back(rest_->Slice(0, wanted))->num_rows();
      rest_ = rest_->Slice(parts.back()->num_rows());
    }
    if (parts.size() <= 1) return parts.empty() ? nullptr : parts[0];
    return AsStatusOr(arrow::ConcatenateRecordBatches(parts));
  }

  std::unique_ptr<ResultStream> stream_;
  StopSource stop_;
  std::optional<std::int64_t> batch_rows_;
  RecordBatchPtr rest_;
  Status last_;
  bool interrupted_ = false;
};

class Query {
 public:
  using Table = std::pair<nb::object, std::optional<std::int64_t>>;

  Query(const std::string& text, const std::map<std::string, Table>& tables,
        const std::map<std::string, const Query*>& results,
        const std::map<std::string, std::pair<std::string, std::string>>& parameters,
        const std::optional<std::string>& memory_limit, const std::string& spill_dir,
        std::optional<int> batch_size, std::pair<int, int> shard,
        const std::optional<std::string>& share)
      : options_{.spill_dir = spill_dir, .shard = {shard.first, shard.second}},
        batch_size_(batch_size) {
    PipelineInputs inputs;
    for (const auto& [name, table] : tables)
      inputs.tables.emplace(name, TableOf(table.first, table.second));
    for (const auto& [name, result] : results) {
      if (result->options_.shard.count > 1)
        throw PipelineError("table '" + name +
                            "' is a shard of a result; give the shard to the outer query");
      inputs.tables.emplace(name, *result->pipeline_);
    }
    for (const auto& [name, value] : parameters)
      inputs.parameters.emplace(name, ParameterOf(value.first, value.second));
    if (memory_limit) options_.memory_limit_bytes = Unwrap(ParseByteSize(*memory_limit));
    if (batch_size.value_or(1) < 1) throw PipelineError("batch_size must be positive");
    pipeline_ = Unwrap(ParsePipeline(text, inputs));
    if (share) pipeline_ = Unwrap(OnShare(*pipeline_, *share));
  }

  // Binds the pipeline now, and keeps that for the first run.
  nb::capsule Schema() {
    if (schema_ == nullptr) schema_ = (bound_ = Open())->schema();
    nb::capsule capsule = Capsule<ArrowSchema>("arrow_schema");
    Raise(AsStatus(arrow::ExportSchema(*schema_, static_cast<ArrowSchema*>(capsule.data()))));
    return capsule;
  }

  std::shared_ptr<ResultReader> Open() {
    if (bound_ != nullptr && !fork_.forked()) return std::exchange(bound_, nullptr);
    return Run([this](Runtime& runtime, const QueryOptions& options,
                      const StopSource& stop) -> StatusOr<std::shared_ptr<ResultReader>> {
      TANDEM_ASSIGN_OR_RETURN(
          auto stream,
          Await(ResultStream::OpenAsync(runtime, *pipeline_, options), stop, interrupted_));
      return std::make_shared<ResultReader>(std::move(stream), stop, batch_size_);
    });
  }

  std::tuple<std::int64_t, std::int64_t, std::int64_t> WriteTo(
      const std::string& uri, const std::optional<std::string>& format, const std::string& mode,
      std::vector<std::string> partition_by, const std::string& compression,
      std::optional<std::int64_t> max_rows_per_file,
      const std::optional<std::string>& target_file_size) {
    WriteOptions to{uri,
                    FormatNamed(format.value_or("")),
                    Unwrap(ParseWriteMode(mode)),
                    std::move(partition_by),
                    compression,
                    max_rows_per_file};
    if (format && !to.format)
      throw PipelineError("unknown format; choose from parquet, arrow, csv, jsonl");
    if (target_file_size) to.target_file_bytes = Unwrap(ParseByteSize(*target_file_size));
    bound_ = nullptr;
    const WriteSummary written = Run(
        [&](Runtime& runtime, const QueryOptions& options, const StopSource& stop) {
          return Await(Write(runtime, *pipeline_, to, options), stop, interrupted_);
        },
        IsObjectStoreUri(uri));
    return {written.files, written.rows, written.bytes};
  }

  std::string ExplainPlan(bool analyze) {
    return Run([&](Runtime& runtime, QueryOptions options, const StopSource& stop) {
      options.analyze = analyze;
      return Await(Explain(runtime, *pipeline_, options), stop, interrupted_);
    });
  }

  std::vector<std::string> Shares(std::optional<int> count) {
    return Run([&](Runtime& runtime, const QueryOptions&, const StopSource&) {
      return SplitIntoShares(runtime, *pipeline_, count);
    });
  }

 private:
  // Without the GIL, under a stop source of its own.
  template <class Fn>
  auto Run(Fn fn, bool writes_to_store = false)
      -> decltype(Unwrap(fn(DefaultRuntime(), QueryOptions(), StopSource()))) {
    const StopSource stop;
    QueryOptions options = options_;
    options.stop = stop.token();
    interrupted_ = false;
    auto result = WithoutGil([&] {
      if ((writes_to_store || pipeline_->uses_object_store()) &&
          GetIoThreadPoolCapacity() < kObjectStoreIoThreads) {
        SetIoThreadPoolCapacity(kObjectStoreIoThreads).IgnoreError();
      }
      return fn(DefaultRuntime(), options, stop);
    });
    if (interrupted_) PyErr_SetNone(PyExc_KeyboardInterrupt);
    Raise(interrupted_ ? absl::CancelledError("interrupted") : absl::OkStatus());
    return Unwrap(std::move(result));
  }

  std::optional<Declaration> pipeline_;
  QueryOptions options_;
  std::optional<std::int64_t> batch_size_;
  SchemaPtr schema_;
  std::shared_ptr<ResultReader> bound_;
  internal::ForkWitness fork_;
  bool interrupted_ = false;
};

nb::capsule ExportStream(std::shared_ptr<ResultReader> reader) {
  nb::capsule capsule = Capsule<ArrowArrayStream>("arrow_array_stream");
  Raise(AsStatus(arrow::ExportRecordBatchReader(std::move(reader),
                                                static_cast<ArrowArrayStream*>(capsule.data()))));
  return capsule;
}

// The capsules of a schema and an array, or None at the end.
nb::object NextBatch(ResultReader& reader) {
  RecordBatchPtr batch;
  if (!reader.ReadNext(&batch).ok()) {
    PyErr_CheckSignals();
    Raise(reader.last_status());
  }
  if (batch == nullptr) return nb::none();
  nb::capsule schema = Capsule<ArrowSchema>("arrow_schema");
  nb::capsule array = Capsule<ArrowArray>("arrow_array");
  Raise(AsStatus(arrow::ExportRecordBatch(*batch, static_cast<ArrowArray*>(array.data()),
                                          static_cast<ArrowSchema*>(schema.data()))));
  return nb::make_tuple(schema, array);
}

void Define(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::set_leak_warnings(false);  // A daemon thread may still hold a result at exit.
  const nb::exception<RunError> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<PipelineError> pipeline_error(
      module, "PipelineError", nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  module.attr("version") = std::string(kVersion);
  module.def("shut_down", ShutDown);
  module.def("set_threads", [](int threads) { Raise(SetCpuThreadPoolCapacity(threads)); });
  nb::class_<ResultReader>(module, "Reader").def("next_batch", NextBatch);
  nb::class_<Query>(module, "Query")
      .def(nb::init<const std::string&, const std::map<std::string, Query::Table>&,
                    const std::map<std::string, const Query*>&,
                    const std::map<std::string, std::pair<std::string, std::string>>&,
                    const std::optional<std::string>&, const std::string&, std::optional<int>,
                    std::pair<int, int>, const std::optional<std::string>&>(),
           "text"_a, "tables"_a, "results"_a, "parameters"_a, "memory_limit"_a.none(),
           "spill_dir"_a, "batch_size"_a.none(), "shard"_a, "share"_a.none())
      .def("schema", &Query::Schema)
      .def("open", &Query::Open)
      .def("stream", [](Query& query) { return ExportStream(query.Open()); })
      .def("write", &Query::WriteTo, "uri"_a, "format"_a.none(), "mode"_a, "partition_by"_a,
           "compression"_a, "max_rows_per_file"_a.none(), "target_file_size"_a.none())
      .def("explain", &Query::ExplainPlan)
      .def("shares", &Query::Shares, "count"_a.none());
}

}  // namespace
}  // namespace tandem::acero_lite::python

NB_MODULE(_native, module) { tandem::acero_lite::python::Define(module); }
