#include "instances/codec.hpp"

#include "base/json.hpp"
#include "base/overloaded.hpp"

namespace pillion::instances {
namespace {

std::int64_t ticks(Instant when) { return when.time_since_epoch().count(); }

void write_ids(json::Writer& out, const std::vector<Id>& ids) {
  out.key("ids").begin_array();
  for (const Id& id : ids) out.value(id.text());
  out.end_array();
}

/// Reads the members of one message, and remembers if any was missing or malformed.
class MessageReader {
 public:
  explicit MessageReader(const json::Value& message) : message_(message) {}

  bool is(std::string_view kind) const { return json::string_at(message_, "kind") == kind; }
  std::string memo() { return std::string(need(json::string_at(message_, "memo"))); }
  Id id() { return id_from(json::find(message_, "id")); }
  std::uint16_t port() { return port_from(json::find(message_, "port")); }

  Instant instant(std::string_view key) {
    const std::int64_t count = need(json::integer_at(message_, key));
    good_ = good_ && count >= 0;
    return Instant(Duration(count));
  }

  std::vector<Id> ids() {
    std::vector<Id> all;
    for (const json::Value& value : need(json::array_at(message_, "ids"))) all.push_back(id_from(&value));
    return all;
  }

  std::vector<Inventory::Item> items() {
    std::vector<Inventory::Item> all;
    for (const json::Value& item : need(json::array_at(message_, "items"))) {
      good_ = good_ && item.IsArray() && item.Size() == 3 && item[2].IsBool();
      if (good_) all.push_back({id_from(&item[0]), port_from(&item[1]), item[2].GetBool()});
    }
    return all;
  }

  template <typename Message>
  Result<Message> checked(Message message) const {
    if (!good_) return fail("a malformed message about ids");
    return message;
  }

 private:
  template <typename T>
  T need(std::optional<T> value) {
    good_ = good_ && value;
    return value.value_or(T{});
  }

  Id id_from(const json::Value* value) {
    const std::string_view text = need(value ? json::as_string(*value) : std::nullopt);
    auto parsed = Id::parse(text);
    good_ = good_ && (parsed || text.empty());
    return std::move(parsed).value_or(Id::unlisted());
  }

  std::uint16_t port_from(const json::Value* value) {
    good_ = good_ && value != nullptr && value->IsUint() && value->GetUint() <= UINT16_MAX;
    return good_ ? static_cast<std::uint16_t>(value->GetUint()) : 0;
  }

  const json::Value& message_;
  bool good_ = true;
};

}  // namespace

std::string encode(const Order& order) {
  json::Writer out;
  out.begin_object().key("kind");
  std::visit(Overloaded{
                 [&](Survey) { out.value("survey"); },
                 [&](const Open& open) { out.value("open").field("id", open.id.text()); },
                 [&](const Evict& evict) {
                   write_ids(out.value("evict").field("force_at", ticks(evict.force_at)), evict.ids);
                 },
                 [&](const Fence& fence) {
                   out.value("fence").field("evict_at", ticks(fence.evict_at));
                   out.field("force_at", ticks(fence.force_at)).field("memo", fence.memo);
                 },
             },
             order);
  return out.end_object().take();
}

std::string encode(const Report& report) {
  json::Writer out;
  out.begin_object().key("kind");
  std::visit(
      Overloaded{
          [&](const Inventory& inventory) {
            out.value("inventory").field("memo", inventory.memo).key("items").begin_array();
            for (const Inventory::Item& item : inventory.items) {
              out.begin_array().value(item.id.text()).value(item.port).value(item.leaving).end_array();
            }
            out.end_array();
          },
          [&](const Opened& opened) {
            out.value("opened").field("id", opened.id.text()).field("port", opened.port);
          },
          [&](const Gone& gone) { write_ids(out.value("gone").field("since", ticks(gone.since)), gone.ids); },
      },
      report);
  return out.end_object().take();
}

Result<Order> decode_order(std::string_view text) {
  const auto document = json::parse(text);
  if (!document) return std::unexpected(document.error());
  MessageReader in(*document);
  if (in.is("survey")) return Survey{};
  if (in.is("open")) return in.checked<Order>(Open{in.id()});
  if (in.is("evict")) return in.checked<Order>(Evict{in.ids(), in.instant("force_at")});
  if (in.is("fence"))
    return in.checked<Order>(Fence{in.instant("evict_at"), in.instant("force_at"), in.memo()});
  return fail("an unknown order about ids");
}

Result<Report> decode_report(std::string_view text) {
  const auto document = json::parse(text);
  if (!document) return std::unexpected(document.error());
  MessageReader in(*document);
  if (in.is("inventory")) return in.checked<Report>(Inventory{in.items(), in.memo()});
  if (in.is("opened")) return in.checked<Report>(Opened{in.id(), in.port()});
  if (in.is("gone")) return in.checked<Report>(Gone{in.ids(), in.instant("since")});
  return fail("an unknown report about ids");
}

}  // namespace pillion::instances
