//===- Nesting.cpp - Keeps MLIR's recursion within the stack --------------===//

#include "nn/Execution/Compile/Nesting.h"

#include "nn/Runtime/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

static bool isNameCharacter(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.';
}

static bool isAlias(StringRef text) {
  return text.starts_with('#') || text.starts_with('!');
}

/// Returns the start of `text` up to the end of its first token. Only what may
/// hide or be mistaken for a bracket or an operator need be exact.
static StringRef takeToken(StringRef text) {
  if (text.starts_with("//"))
    return text.take_front(text.find_first_of("\r\n"));
  if (text.starts_with("->"))
    return text.take_front(2);
  size_t size = 1;
  char first = text.front();
  if (first == '"') {
    while (size < text.size() && text[size] != '"')
      size += text[size] == '\\' ? 2 : 1;
    return text.take_front(size + 1);
  }
  if (isAlias(text) || llvm::isAlpha(first) || first == '%' || first == '_')
    while (size < text.size() && (isNameCharacter(text[size]) ||
                                  (isAlias(text) && text[size] == '-')))
      ++size;
  return text.take_front(size);
}

namespace {
/// Follows how deep the parser, or a walk over what it builds, would be. That
/// grows with brackets, with the operators of an affine expression, and with
/// aliases, which stand for all that their definitions nest.
class DepthGauge {
public:
  /// Returns what is now too deep, or null.
  const char *read(StringRef token, StringRef rest, bool startsLine);

private:
  struct Bracket {
    char closer;
    /// Since the last comma.
    int operators = 0;
  };

  void close(char closer);
  void trackDefinition(StringRef token, StringRef rest, bool startsLine);
  bool reach(int inner = 0) {
    deepest = std::max(deepest, depth + inner);
    return depth + inner <= NN_MAX_NESTING;
  }

  SmallVector<Bracket> open;
  int depth = 0;
  llvm::StringMap<int> aliases;
  /// The alias that is being defined, if any, and its depth so far.
  StringRef defined;
  int deepest = 0;
  StringRef previous;
};
} // namespace

void DepthGauge::close(char closer) {
  // An integer set's `>=` closes nothing, and its `<=` is never closed.
  if (open.empty() || (closer == '>' && open.back().closer != '>'))
    return;
  Bracket last{};
  while (!open.empty() && last.closer != closer) {
    last = open.pop_back_val();
    depth -= 1 + last.operators;
  }
}

void DepthGauge::trackDefinition(StringRef token, StringRef rest,
                                 bool startsLine) {
  bool defines = isAlias(token) && rest.ltrim().starts_with('=');
  if (defines || (startsLine && previous != "=")) {
    if (!defined.empty())
      aliases[defined] = deepest;
    defined = defines ? token : "";
    deepest = 0;
  }
  previous = token;
}

const char *DepthGauge::read(StringRef token, StringRef rest, bool startsLine) {
  if (open.empty())
    trackDefinition(token, rest, startsLine);
  constexpr StringLiteral openers = "([{<", closers = ")]}>";
  char first = token.front();
  if (size_t kind = openers.find(first); kind != StringRef::npos) {
    if (first == '<' && rest.starts_with('='))
      return nullptr;
    open.push_back({closers[kind]});
    ++depth;
    return reach() ? nullptr : "brackets";
  }
  if (closers.contains(first)) {
    close(first);
  } else if (isAlias(token)) {
    return reach(aliases.lookup(token)) ? nullptr : "aliases";
  } else if (open.empty()) {
    return nullptr;
  } else if (first == ',') {
    depth -= std::exchange(open.back().operators, 0);
  } else if (open.back().closer != '}' &&
             llvm::is_contained<StringRef>(
                 {"+", "-", "*", "ceildiv", "floordiv", "mod"}, token)) {
    ++open.back().operators;
    ++depth;
    return reach() ? nullptr : "the operators of an expression";
  }
  return nullptr;
}

llvm::Error nn::checkNesting(llvm::MemoryBufferRef file) {
  if (isBytecode(file))
    return llvm::Error::success();
  DepthGauge gauge;
  StringRef text = file.getBuffer();
  for (StringRef rest = text.rtrim(); !rest.empty();) {
    StringRef space = rest.take_while(llvm::isSpace);
    StringRef token = takeToken(rest.drop_front(space.size()));
    rest = rest.drop_front(space.size() + token.size());
    if (const char *what = gauge.read(token, rest, space.contains('\n')))
      return llvm::createStringError(llvm::formatv(
          "{0}:{1}: {2} nest more than {3} deep", file.getBufferIdentifier(),
          text.take_front(token.data() - text.data()).count('\n') + 1, what,
          NN_MAX_NESTING));
  }
  return llvm::Error::success();
}
