#include "recipes/model_writer.hpp"

namespace inshi::recipes {

Json describe_dict(const NamedValues& items) {
  Json pairs = Json::array();
  for (const auto& [name, value] : items) pairs.push_back(Json::array({name, value}));
  return {{"pairs", pairs}};
}

Json describe_object(const char* type_id, Json fields) {
  return {{"type", type_id}, {"fields", std::move(fields)}};
}

void ModelWriter::set_common_parameters(int rank, std::uint64_t seed) {
  set_fields(
      {{"n_factors", rank}, {"random_state", seed}, {"n_jobs", nullptr}, {"verbose", "auto"}});
}

void ModelWriter::set_stopping_parameters(const Stopping& stopping, Metric default_metric) {
  // In Python, naming a metric also turns early stopping on.
  const Metric metric = stopping.metric.value_or(default_metric);
  const bool names_metric = stopping.early.value_or(false) && metric != default_metric;
  set_fields({{"max_iter", describe_optional(stopping.max_epochs)},
              {"early_stopping", names_metric ? Json(get_metric_name(metric))
                                              : describe_optional(stopping.early, "auto")},
              {"n_iter_no_change", stopping.max_stalled_epochs},
              {"validation_fraction", stopping.get_validation_fraction()}});
}

void ModelWriter::set_report(const TrainingReport& report, std::string_view solver_name,
                             Metric metric) {
  Json history = Json::array();
  for (const Epoch& epoch : report.history) {
    NamedValues record;
    record.emplace_back("epoch", epoch.number);
    record.emplace_back("train_loss", epoch.train_loss);
    if (epoch.objective) record.emplace_back("objective", *epoch.objective);
    if (epoch.validation)
      record.emplace_back(concat("validation_", get_metric_name(metric)), *epoch.validation);
    history.push_back(describe_dict(record));
  }
  NamedValues penalties;
  penalties.emplace_back("linear", report.selected_penalty.linear.value_or(0));
  penalties.emplace_back("factors", report.selected_penalty.factors.value_or(0));
  set_fields({{"solver_", solver_name},
              {"history_", history},
              {"best_iteration_", report.best_epoch},
              {"regularization_", describe_dict(penalties)}});
}

Model ModelWriter::build_model(const char* type_id) {
  archive.put_text(serialization::kDescriptionKey, describe_object(type_id, fields_).dump());
  return Model(std::move(archive));
}

}  // namespace inshi::recipes
