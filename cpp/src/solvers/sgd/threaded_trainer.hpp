// SGD on this process's threads, over rows in memory or in a scratch file.
#pragma once

#include "solvers/sgd/task_store.hpp"
#include "solvers/sgd/trainer.hpp"

namespace inshi::sgd {

class ThreadedSgdTrainer final : public SgdTrainer {
 public:
  ThreadedSgdTrainer(SgdModel& trained, const data::Segments& rows, const SgdOptions& options,
                     const Execution& execution);

  void commit(bool last) override;

 private:
  void run_epoch() override;
  void run_round(std::int64_t round, const kernels::StepParameters& steps);

  TaskStore tasks_;
};

}  // namespace inshi::sgd
