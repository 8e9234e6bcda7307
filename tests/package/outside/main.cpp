#include <iostream>
#include <kjit/kjit.hpp>

int main(int argc, char** argv) try {
  const kjit::Array<float> x = kjit::from_vector<float>({1, -2, 3});
  const kjit::Array<float> y = kjit::from_vector<float>({10, 20, 30});
  kjit::Module::from_file(argv[argc - 1]).kernel("axpy<float>").launch(x.size(), 2, x, y);
  for (const float value : y.to_vector()) std::cout << value << ' ';
  std::cout << "by " << kjit::installation().worker.path << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
