// Trains a factorization machine on a libsvm file, and saves it:  train rows.libsvm model.inshi
#include <fstream>
#include <inshi/inshi.hpp>
#include <iostream>
#include <iterator>

int main(int argc, char** argv) try {
  std::ifstream file(argc == 3 ? argv[1] : "", std::ios::binary);
  if (!file) throw std::invalid_argument("usage: train LIBSVM_FILE MODEL");
  const inshi::LibsvmRows rows =
      inshi::parse_libsvm(std::string(std::istreambuf_iterator<char>(file), {}));

  // A Matrix is a view of the caller's arrays, and copies nothing.
  const inshi::Matrix X =
      inshi::Matrix::sparse(rows.columns, rows.offsets, rows.indices, rows.values);
  const inshi::Model model = inshi::train_fm({X, rows.targets}, inshi::SgdOptions{.rank = 8});
  model.save(argv[2]);
  std::cout << "Saved an " << model.kind() << " of " << X.rows() << " rows\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
