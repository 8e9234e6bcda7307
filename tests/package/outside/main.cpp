#include <iostream>
#include <kjit/kjit.hpp>

int main() {
  const kjit::Array<float> x = kjit::from_vector<float>({1, -2, 3});
  const kjit::Array<float> y = kjit::from_vector<float>({10, 20, 30});
  kjit::Module::from_file(KERNELS).kernel("axpy<float>").launch(x.size(), 2, x, y);
  for (const float value : y.to_vector()) std::cout << value << ' ';
  std::cout << "by " << kjit::installation().worker.path << '\n';
}
