// Inference with any saved model. It encodes raw values with the same code as Python, and gives the
// same predictions.
//
// Every method is const and thread-safe. Those that take a row allocate only to grow the calling
// thread's scratch memory, and so not at all once it has seen its longest row. Invalid input throws
// std::invalid_argument.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inshi/archive.hpp"
#include "inshi/execution.hpp"
#include "inshi/matrix.hpp"
#include "inshi/value.hpp"

namespace inshi {

struct Recommendation {
  std::string_view item;  ///< valid as long as the model
  double score;           ///< unclipped; in a fallback, the fraction of users with the item
  bool fallback;          ///< whether the user was unknown, and got the most popular items
};

namespace inference {
struct RuleSet;
}

/// The result of `Model::prepare_rules`. It is immutable, so threads may share it.
using PreparedRules = std::shared_ptr<const inference::RuleSet>;
using ValueLists = std::span<const std::span<const Value>>;

struct ItemGroup {
  Value item;
  Value group;  ///< if it is missing, the item is in no group
};

struct ItemBoost {
  Value item;
  double amount;  ///< added to the item's score
};

/// The business rules of a recommendation. All of them apply. Ids that the model does not know are
/// ignored.
struct Filter {
  std::optional<bool> exclude_seen = {};  ///< by default true, unless the model recommends repeats
  std::optional<std::span<const Value>> allowed = {};
  std::span<const Value> blocked = {};
  bool only_seen = false;  ///< choose only among the user's own items
  /// These two have a list of items for each row, or each basket, of the call.
  std::optional<ValueLists> allowed_by_row = {};
  ValueLists blocked_by_row = {};
  /// An item has at most one group. Unless they are prepared, groups make a call allocate.
  std::span<const ItemGroup> groups = {};
  std::optional<int> max_per_group = {};
  std::span<const ItemBoost> boosts = {};
  /// A score falls by this times log(1 + the item's users) / log(1 + the most users of any item).
  double popularity_penalty = 0;
  PreparedRules rules = {};
};

/// A column's name, and its value in each row of a batch.
struct NamedColumn {
  std::string_view name;
  std::span<const Value> values;
};

/// How a model file stores factors. They are float32 once loaded.
enum class Precision { float32, float16 };

/// An immutable model. Copies share it.
class Model {
 public:
  /// Reads and checks the whole file, so that no later change to it affects the model.
  /// `Access::map` takes constant time, and checks only the ends of large arrays; `verify` checks
  /// the rest. Throws BadModel or std::filesystem::filesystem_error.
  static Model load(const std::filesystem::path& path, Access access = Access::read);
  explicit Model(Archive archive);

  /// Throws BadModel if a mapped file fails its checksum.
  void verify() const;
  /// Writes the file atomically. Python's `inshi.load` opens it.
  void save(const std::filesystem::path& path) const;
  /// `Precision::float16` halves the size of the factors. It throws for a model that has none.
  void save(const std::filesystem::path& path, Precision precision) const;
  /// The contents of the model's file.
  const Archive& archive() const;

  /// The name of the model's class in Python, such as "FMClassifier".
  const std::string& kind() const;
  /// The input columns that the model reads. Empty if it was fitted on a matrix.
  std::span<const std::string> columns() const;
  /// A classifier's labels. Empty for other models.
  std::span<const std::string> classes() const;

  /// Returns a regressor's prediction, a recommender's rating or score, or a classifier's
  /// probability of its second class (its margin, with the hinge loss). With more than two classes,
  /// it returns the index in `classes()` of the most probable.
  double predict(Row row) const;
  /// Writes a prediction for each candidate, whose cells extend or override those of `context`.
  /// `candidates` holds their cells concatenated: the same columns for each, in the same order.
  void predict(Row context, Row candidates, std::span<double> predictions) const;

  /// Writes a prediction for each row of `columns`, on threads. It is several times faster than a
  /// call for each row.
  void predict_batch(const std::vector<NamedColumn>& columns, std::span<double> predictions,
                     const Execution& execution = {}) const;

  /// Predicts for one sparse row, or for a matrix. With an encoder, these have the encoded columns.
  double predict(std::span<const std::int32_t> indices, std::span<const double> values) const;
  void predict(const Matrix& rows, std::span<double> predictions,
               const Execution& execution = {}) const;

  /// For an FM or a linear model. Writes the probability of each class if there are more than two,
  /// and otherwise the one result of `predict`. `offsets` are added to the scores before the
  /// inverse link: one for each output, or none.
  void predict_outputs(Row row, std::span<double> outputs,
                       std::span<const double> offsets = {}) const;
  void predict_outputs(std::span<const std::int32_t> indices, std::span<const double> values,
                       std::span<double> outputs, std::span<const double> offsets = {}) const;

  /// Writes the top items for the row's user, in the row's context if it has one, and returns the
  /// prefix of `output` that it wrote. The first call copies the items' embeddings.
  std::span<Recommendation> recommend(Row row, std::span<Recommendation> output,
                                      const Filter& filter = {}) const;
  /// Returns the top `n` items for each row of `columns`. It reads the items' embeddings once for
  /// many users, and runs on threads.
  std::vector<std::vector<Recommendation>> recommend_batch(const std::vector<NamedColumn>& columns,
                                                           std::size_t n, const Filter& filter = {},
                                                           const Execution& execution = {}) const;
  /// Looks up the rules of `filter` that are the same for every user, once for any number of calls.
  /// Only this model and its copies accept the result.
  PreparedRules prepare_rules(const Filter& filter) const;

  /// Returns the top `n` other items to add to a basket of `items`.
  std::vector<Recommendation> complete_basket(std::span<const Value> items, std::size_t n,
                                              const Filter& filter = {}) const;
  /// Does that for each of `baskets`, on threads.
  std::vector<std::vector<Recommendation>> complete_baskets(ValueLists baskets, std::size_t n,
                                                            const Filter& filter = {},
                                                            const Execution& execution = {}) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace inshi
