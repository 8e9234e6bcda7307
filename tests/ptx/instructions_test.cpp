// Each instruction gives what an H200 gave, on the CPU and on whatever GPU is here.

#include <algorithm>
#include <regex>

#include "tests/ptx/answers.hpp"
#include "tests/ptx/instruction_list.hpp"
#include "tests/ptx/operands.hpp"

namespace testing_kjit::ptx {
namespace {

void substitute(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

void expand(const std::string& text, std::vector<std::string>& all, int depth = 0) {
  const std::size_t open = text.find('<');
  if (open == std::string::npos) return all.push_back(text);
  const std::size_t close = text.find('>', open);
  std::istringstream choices(text.substr(open + 1, close - open - 1) + ',');
  for (std::string choice; std::getline(choices, choice, ',');) {
    std::ranges::replace(choice, '\\', ',');
    std::string chosen = text.substr(0, open) + choice + text.substr(close + 1);
    substitute(chosen, '@' + std::to_string(depth), choice);
    expand(chosen, all, depth + 1);
  }
}

/// One form, with its types spelt out.
struct Spelling {
  Spelling(const Forms& of, std::string spelt) : forms(&of), text(std::move(spelt)) {
    static const std::regex last_two(R"(.*?(?:\.(\w+))?\.(\w+))");
    std::smatch name;
    if (text.find('$') == std::string::npos) std::regex_match(text, name, last_two);
    std::istringstream words(of.types);
    for (std::string word; words >> word;) {
      if (word == "=") results = types.size();
      const std::size_t star = std::min(word.find('*'), word.size());
      const int count = word == "=" ? 0 : star < word.size() ? std::stoi(word.substr(star + 1)) : 1;
      word.resize(star);
      if (word == "S" || word == "T") word = name[word == "S" ? 1 : 2];
      if (word == "W") word = name.str(2)[0] + std::to_string(2 * bits_of(name[2]));
      types.insert(types.end(), static_cast<std::size_t>(count), word);
    }
  }

  const Forms* forms;
  std::string text;
  std::vector<std::string> types;
  std::size_t results = 0;
};

/// A kernel of many spellings. Each block is one warp, and each thread takes one row.
class Trial {
 public:
  void add(const Spelling& spelling) {
    std::string text = spelling.text;
    std::string stores;
    code_ << "{\n";
    for (std::size_t i = 0; i < spelling.types.size(); ++i) {
      const std::string name = "x" + std::to_string(i) + "_";
      const unsigned bits =
          std::max(bits_of(spelling.types[i]), spelling.types[i] == "pred" ? 1U : 16U);
      const std::string type = bits == 1 ? "pred" : "b" + std::to_string(bits);
      code_ << ".reg ." << type << ' ' << name << ";\n";
      if (spelling.text.find('$') == std::string::npos)
        text += (i == 0 ? " " : ",") + name + (i + 1 == spelling.types.size() ? ";" : "");
      if (i >= spelling.results) load(name, type, spelling.types[i], i - spelling.results);
      if (i >= spelling.results) continue;
      const std::string place = "[out+" + std::to_string(outputs_++ * rows * 8) + "],";
      if (bits == 1) stores += "selp.u32 t0,1,0," + name + "; ";
      stores += "st.global." + (bits == 1 ? "b32 " : type);
      stores += place + (bits == 1 ? "t0" : name) + ";\n";
    }
    code_ << std::regex_replace(text, std::regex(R"(\$(\d+))"), "x$1_") << '\n' << stores << "}\n";
    if (text.find("[mine") != std::string::npos) code_ << "bar.warp.sync -1;\n";
  }

  std::string ptx() const {
    return R"(.version 8.1
.target sm_80
.address_size 64
.visible .entry k(.param .u64 inputs, .param .u64 outputs, .param .u64 spare) {
.shared .align 128 .b8 tile[1024];
.reg .b32 t<16>, row, mine; .reg .b64 in, out, own, at;
mov.u32 t0,%ctaid.x; mov.u32 t1,%tid.x; mad.lo.u32 row,t0,32,t1;
mov.u32 mine,tile; mad.lo.u32 mine,t1,16,mine;
ld.param.u64 in,[inputs];
ld.param.u64 out,[outputs]; mad.wide.u32 out,row,8,out;
ld.param.u64 own,[spare]; mad.wide.u32 own,row,16,own;
)" + code_.str() +
           "ret;\n}\n";
  }

  std::vector<std::uint64_t> run() const {
    const auto out = kjit::zeros<std::uint64_t>(outputs_ * rows);
    kjit::Module::from_binary(ptx()).kernel("k").launch(
        kjit::Grid{.blocks = {rows / 32}, .threads = {32}}, kjit::from_vector(inputs_), out,
        kjit::zeros<std::uint64_t>(2 * rows));
    return out.to_vector();
  }

 private:
  void load(const std::string& name, const std::string& type, const std::string& kind,
            std::size_t position) {
    const auto [table, is_new] = tables_.try_emplace(kind, inputs_.size());
    if (is_new) std::ranges::copy(operands_of(kind), std::back_inserter(inputs_));
    code_ << "add.u32 t0,row," << position / columns * 197 << "; and.b32 t0,t0," << rows - 1
          << "; mad.wide.u32 at,t0," << columns * 8 << ",in; ld.global."
          << (type == "pred" ? "b32 t0" : type + ' ' + name) << ",[at+"
          << 8 * (table->second + (position % columns)) << "];"
          << (type == "pred" ? " setp.ne.u32 " + name + ",t0,0;\n" : "\n");
  }

  std::ostringstream code_;
  std::vector<std::uint64_t> inputs_;
  std::map<std::string, std::size_t> tables_;
  std::size_t outputs_ = 0;
};

double value_of(std::uint64_t bits, const std::string& type) {
  if (type == "f16")
    return static_cast<float>(std::bit_cast<kjit::half>(static_cast<std::uint16_t>(bits)));
  return type == "f32" ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                       : std::bit_cast<double>(bits);
}

std::vector<Answer> answers_of(const std::vector<Forms>& family) {
  std::vector<Spelling> spellings;
  Trial trial;
  for (const Forms& forms : family) {
    std::vector<std::string> texts;
    expand(forms.text, texts);
    for (const std::string& text : texts) trial.add(spellings.emplace_back(forms, text));
  }
  const std::vector<std::uint64_t> results = trial.run();
  auto next = results.begin();
  std::vector<Answer> answers;
  for (const Spelling& each : spellings) {
    Answer& answer = answers.emplace_back(Answer{
        each.text + " " + each.forms->types, {}, {}, each.forms->relative, each.forms->absolute});
    for (std::size_t i = 0; i < each.results * rows; ++i) {
      const std::string& type = each.types[i / rows];
      // Which of two payloads a double's NaN keeps is not defined.
      answer.bits.push_back(type == "f64" && std::isnan(value_of(*next, type)) ? ~std::uint64_t{0}
                                                                               : *next);
      if (answer.relative + answer.absolute != 0) answer.values.push_back(value_of(*next, type));
      ++next;
    }
  }
  return answers;
}

SCENARIO(record_instructions) {
  for (const std::vector<Forms>& family : families)
    print_record(answers_of(family), !arguments.empty());
  return 0;
}

ON_EVERY_DEVICE(Instructions);

TEST_P(Instructions, GiveWhatAGpuGave) {
  for (const std::vector<Forms>& family : families) {
    // Each generation of tensor cores rounds its sums in its own way.
    if (&family == &families.back() && here().is_cuda() && here().compute_capability().major != 9)
      continue;
    expect_as_recorded(answers_of(family), "instructions.txt");
  }
}

}  // namespace
}  // namespace testing_kjit::ptx
