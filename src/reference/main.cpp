#include <map>

#include "cli/output.hpp"
#include "reference/reference.hpp"

int main(int argc, char** argv) {
  using namespace pillion;
  const std::map<std::string_view, std::string (*)()> documents{{"settings", reference::settings_page},
                                                                {"manual", reference::manual_page},
                                                                {"schema", reference::json_schema},
                                                                {"bash", reference::bash_completion},
                                                                {"zsh", reference::zsh_completion}};
  const auto document = documents.find(argc == 2 ? argv[1] : "");
  if (document == documents.end())
    return cli::complain({"usage: pillion-reference settings|manual|schema|bash|zsh"});
  return cli::print(document->second());
}
