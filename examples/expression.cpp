// Evaluates an expression over each row of a table, in one kernel that is written at run time. The
// columns' types are known only then too, so they travel as DType, AnyArray and Argument.
//
//   expression                                        a demonstration
//   expression [--decimal=MARK] EXPRESSION TABLE.csv  prints one result for each row

#include <cmath>
#include <cstdio>
#include <fstream>
#include <kjit/kjit.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "expression_parser.hpp"
#include "expression_table.hpp"

namespace {

struct Generated {
  std::string source;
  std::vector<kjit::Argument> arguments;
};

/// Only type names, counters and the table of operations go into the source. Numbers are passed as
/// arguments, so `x * 2` and `y * 3` share one cached binary where the columns' types agree.
Generated generate(const std::vector<Step>& steps, const Table& table, const kjit::AnyArray& out) {
  std::ostringstream parameters;
  std::ostringstream body;
  std::vector<kjit::Argument> arguments = {out};
  parameters << "kjit::View<" << out.dtype().name() << "> out";
  for (std::size_t s = 0; s < steps.size(); ++s) {
    const Step& step = steps[s];
    if (step.kind == Step::Kind::number) {
      parameters << ", double v" << s;
      arguments.emplace_back(step.number);
    } else if (step.kind == Step::Kind::column) {
      const kjit::AnyArray& column = table.columns[step.column].array;
      parameters << ", kjit::View<const " << column.dtype().name() << "> c" << s;
      arguments.emplace_back(column);
      body << "  const double v" << s << " = c" << s << "[i];\n";
    } else {
      body << "  const double v" << s << " = [](double a, double b) { return "
           << step.operation->code << "; }(v" << step.a << ", v" << step.b << ");\n";
    }
  }
  return {"[[kjit::kernel]] void evaluate(" + parameters.str() + ") {\n" +
              "  const auto i = kjit::tid();\n" + body.str() + "  out[i] = v" +
              std::to_string(steps.size() - 1) + ";\n}\n",
          arguments};
}

std::vector<double> evaluate(const std::vector<Step>& steps, const Table& table) {
  const bool is_condition = steps.back().is_condition();
  const kjit::DType type = is_condition ? kjit::dtype_of<bool>() : kjit::dtype_of<double>();
  const kjit::AnyArray out = kjit::empty(type, table.rows);
  const auto [source, arguments] = generate(steps, table, out);
  // A fused multiply-add could turn a comparison that is nearly a tie.
  kjit::Module::from_dialect(source, {.name = "expression.kj", .strict_math = true})
      .kernel("evaluate")
      .launch_with(table.rows, arguments);
  if (!is_condition) return out.as<double>().to_vector();
  const std::vector<bool> answers = out.as<bool>().to_vector();
  return {answers.begin(), answers.end()};
}

double evaluate_on_host(const std::vector<Step>& steps, const Table& table, std::size_t row) {
  std::vector<double> values;
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::number) {
      values.push_back(step.number);
    } else if (step.kind == Step::Kind::column) {
      values.push_back(table.columns[step.column].on_host[row]);
    } else {
      values.push_back(step.operation->on_host(values[step.a], values[step.b]));
    }
  }
  return values.back();
}

bool agree(double got, double expected) {
  if (!std::isfinite(expected)) return got == expected || (std::isnan(got) && std::isnan(expected));
  return std::abs(got - expected) <= 1e-9 * (1 + std::abs(expected));
}

bool demonstrate() {
  std::stringstream file;
  file << "price:float32,count:int32,rebate:uint8\n";
  for (int i = 0; i < 10000; ++i)
    file << (i % 397) * 0.25 << ',' << i - 50 << ',' << i % 31 << '\n';
  const Table table = read_table(file.str());

  // Each is written in C++ too, which checks the parser as well as the kernel.
  const auto check = [&](const char* text, auto in_cpp) {
    const std::vector<double> result = evaluate(Parser::parse(text, table.names), table);
    int wrong = 0;
    for (std::size_t row = 0; row < table.rows; ++row) {
      const auto cell = [&](std::size_t column) { return table.columns[column].on_host[row]; };
      wrong += agree(result[row], in_cpp(cell(0), cell(1), cell(2))) ? 0 : 1;
    }
    std::printf("%-56s last row %-9g %s\n", text, result.back(), wrong == 0 ? "ok" : "WRONG");
    return wrong == 0;
  };
  return check("price * count * (1 - rebate / 100) - 2 - -count",
               [](double p, double c, double r) { return (p * c * (1 - (r / 100))) - 2 + c; }) &&
         check("max(sqrt(abs(count)), log(1 + price)) / exp(rebate / 9)",
               [](double p, double c, double r) {
                 return std::max(std::sqrt(std::abs(c)), std::log(1 + p)) / std::exp(r / 9);
               }) &&
         check("rebate == 0 || price >= 12.5 && min(count, 70) < 7e1",
               [](double p, double c, double r) { return r == 0 || (p >= 12.5 && c < 70); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1) return demonstrate() ? 0 : 1;
  const std::string option = argv[1];
  const bool has_mark = option == "--decimal=." || option == "--decimal=,";
  if (argc != (has_mark ? 4 : 3)) {
    std::fputs("usage: expression [[--decimal=. | --decimal=,] EXPRESSION TABLE.csv]\n", stderr);
    return 2;
  }
  std::ifstream file(argv[argc - 1], std::ios::binary);
  if (!file) throw std::runtime_error(std::string("cannot open ") + argv[argc - 1]);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  const Table table =
      read_table(bytes.str(), has_mark ? std::optional(option.back()) : std::nullopt);
  const std::vector<Step> steps = Parser::parse(argv[argc - 2], table.names);
  const std::vector<double> result = evaluate(steps, table);
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (!agree(result[row], evaluate_on_host(steps, table, row)))
      throw std::runtime_error("row " + std::to_string(row + 1) + " differs from the host's");
    std::printf("%.15g\n", result[row]);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
