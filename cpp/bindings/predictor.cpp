// A saved model, for the command line's direct path.
#include "encoding/compiler.hpp"
#include "inference.hpp"
#include "inference/text_scoring.hpp"

namespace inshi::python {
namespace {

using IdList = std::vector<std::string_view>;

/// A predictor, with the archive that it views.
struct OwnedPredictor {
  explicit OwnedPredictor(const Archive& source)
      : archive(source), predictor(inference::create_predictor(archive)) {}
  OwnedPredictor(const OwnedPredictor&) = delete;

  Archive archive;
  std::unique_ptr<inference::Predictor> predictor;
};

std::vector<std::int64_t> get_feature_widths(const OwnedPredictor& self) {
  std::vector<std::int64_t> widths;
  encoding::ColumnNames names;
  const serialization::Node encoder = serialization::Node(self.archive)["encoder_"];
  for (const serialization::Node& feature : encoder["features_"].as_list()) {
    std::int64_t& width = widths.emplace_back();
    for (const auto& primitive : encoding::compile_feature(feature, 0, names))
      width += primitive->width;
  }
  return widths;
}

/// The query's index, the item, the score, the rank and whether it is a fallback, as columns.
using RecommendationColumns = std::tuple<std::vector<std::int64_t>, IdList, std::vector<double>,
                                         std::vector<std::int64_t>, std::vector<bool>>;

RecommendationColumns recommend_items(const OwnedPredictor& self, std::string_view user_column,
                                      const IdList& users, std::size_t n,
                                      std::optional<bool> exclude_seen, int thread_count) {
  const std::vector<Value> values(users.begin(), users.end());
  const NamedColumn columns[] = {{user_column, values}};
  const inference::RecommendationLists lists = call_without_gil([&] {
    return self.predictor->recommend({self.predictor->columns, columns}, n, {exclude_seen},
                                     make_interruptible_execution(thread_count));
  });

  RecommendationColumns result;
  auto& [query_indices, items, scores, ranks, fallbacks] = result;
  for (std::int64_t query = 0; query < std::ssize(lists); ++query) {
    std::int64_t rank = 0;
    for (const Recommendation& recommendation : lists[query]) {
      query_indices.push_back(query);
      items.push_back(recommendation.item);
      scores.push_back(recommendation.score);
      ranks.push_back(++rank);
      fallbacks.push_back(recommendation.fallback);
    }
  }
  return result;
}

Value convert_cell(py::handle cell) {
  if (PyFloat_Check(cell.ptr())) return PyFloat_AsDouble(cell.ptr());
  if (PyBool_Check(cell.ptr())) return cell.ptr() == Py_True;
  if (PyLong_Check(cell.ptr())) return cell.cast<std::int64_t>();
  return cell.is_none() ? Value() : Value(cell.cast<std::string_view>());
}

std::optional<py::bytes> format_plain_rows(const std::vector<py::list>& columns, char separator) {
  std::string text;
  const std::size_t row_count = columns.at(0).size();
  for (std::size_t row = 0; row < row_count; ++row) {
    for (const py::list& column : columns) {
      if (!inference::append_plain_cell(convert_cell(column[row]), text)) return std::nullopt;
      text += separator;
    }
    text.back() = '\n';
  }
  return py::bytes(text);
}

}  // namespace

void bind_predictor(py::module_& module) {
  py::class_<inference::UnknownIdCount>(module, "UnknownIdCount")
      .def_readonly("column", &inference::UnknownIdCount::column)
      .def_readonly("row_count", &inference::UnknownIdCount::row_count)
      .def_readonly("has_infrequent", &inference::UnknownIdCount::has_infrequent)
      .def_readonly("is_numeric", &inference::UnknownIdCount::is_numeric);
  py::class_<inference::TextPredictions>(module, "TextPredictions")
      .def_readonly("predictions", &inference::TextPredictions::predictions)
      .def_readonly("unknown_pair_count", &inference::TextPredictions::unknown_pair_count)
      .def_readonly("unknown_ids", &inference::TextPredictions::unknown_ids);

  py::class_<OwnedPredictor>(module, "Predictor")
      .def(py::init<const Archive&>(), py::arg("archive"))
      .def_property_readonly("column_names",
                             [](const OwnedPredictor& self) {
                               const auto names = self.predictor->columns.names();
                               return std::vector(names.begin(), names.end());
                             })
      .def("get_feature_widths", get_feature_widths)
      .def(
          "predict_table",
          [](const OwnedPredictor& self, std::string_view lines, char separator, int cell_count,
             const std::vector<int>& cell_indices, const std::vector<bool>& is_text,
             int thread_count) {
            return inference::predict_table(*self.predictor, lines,
                                            {separator, cell_count, cell_indices, is_text},
                                            make_interruptible_execution(thread_count));
          },
          py::arg("lines"), py::arg("separator"), py::arg("cell_count"), py::arg("cell_indices"),
          py::arg("is_text"), py::arg("thread_count"), py::call_guard<py::gil_scoped_release>())
      .def(
          "predict_libsvm",
          [](const OwnedPredictor& self, std::string_view text, std::int64_t feature_count,
             int thread_count) {
            return inference::predict_libsvm(*self.predictor, text, feature_count,
                                             make_interruptible_execution(thread_count));
          },
          py::arg("text"), py::arg("feature_count"), py::arg("thread_count"),
          py::call_guard<py::gil_scoped_release>())
      .def("recommend", recommend_items, py::arg("user_column"), py::arg("users"), py::arg("n"),
           py::arg("exclude_seen"), py::arg("thread_count"));
  module.def("format_plain_rows", format_plain_rows, py::arg("columns"), py::arg("separator"));
}

}  // namespace inshi::python
