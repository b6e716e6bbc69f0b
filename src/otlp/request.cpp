#include "otlp/request.hpp"

#include <protozero/pbf_writer.hpp>

#include "base/version.hpp"

namespace pillion::otlp {
namespace {

using protozero::pbf_writer;

// The numbers of the fields, by message.
namespace field {
enum : protozero::pbf_tag_type {
  request_resource_logs = 1,
  logs_resource = 1,
  logs_scope_logs = 2,
  resource_attributes = 1,
  scope_logs_scope = 1,
  scope_logs_records = 2,
  scope_name = 1,
  scope_version = 2,
  record_time = 1,
  record_severity_number = 2,
  record_severity_text = 3,
  record_body = 5,
  record_attributes = 6,
  attribute_key = 1,
  attribute_value = 2,
  value_string = 1,
  value_bool = 2,
  value_int = 3,
};
}  // namespace field

constexpr std::array<int, names_of(logs::Level{}).size()> severity_numbers{1, 5, 9, 10, 13, 17, 21};

void add_text(pbf_writer& message, protozero::pbf_tag_type number, std::string_view text) {
  message.add_string(number, text.data(), text.size());
}

template <typename Value>
void add_attribute(pbf_writer& message, protozero::pbf_tag_type number, std::string_view key, Value content) {
  pbf_writer attribute(message, number);
  add_text(attribute, field::attribute_key, key);
  pbf_writer value(attribute, field::attribute_value);
  if constexpr (std::same_as<Value, bool>) {
    value.add_bool(field::value_bool, content);
  } else if constexpr (std::integral<Value>) {
    value.add_uint64(field::value_int, content);
  } else {
    add_text(value, field::value_string, content);
  }
}

/// The fields of a record that follow from its level and its stream alone.
const std::string& fields_of(logs::Level level, logs::Source source) {
  static const auto table = [] {
    std::array<std::string, 2 * severity_numbers.size()> all;
    for (std::size_t index = 0; index < all.size(); ++index) {
      pbf_writer record(all[index]);
      record.add_enum(field::record_severity_number, severity_numbers[index / 2]);
      add_text(record, field::record_severity_text, names_of(logs::Level{})[index / 2]);
      add_attribute(record, field::record_attributes, "log.iostream", index % 2 == 0 ? "stdout" : "stderr");
    }
    return all;
  }();
  return table[(2 * std::to_underlying(level)) + (source == logs::Source::err ? 1 : 0)];
}

}  // namespace

void Records::add(logs::LineNumber number, const logs::Record& record, logs::Level level) {
  if (record.timestamp != timestamp_) nanoseconds_ = nanoseconds_of(timestamp_ = record.timestamp);
  pbf_writer scope_logs(encoded_);
  pbf_writer out(scope_logs, field::scope_logs_records);
  out.add_fixed64(field::record_time, nanoseconds_);
  encoded_ += fields_of(level, record.source);
  add_attribute(out, field::record_attributes, "pillion.line", number);
  if (record.is_piece) add_attribute(out, field::record_attributes, "pillion.partial", true);
  pbf_writer body(out, field::record_body);
  add_text(body, field::value_string, record.message);
}

void Records::move_to(std::string& body, std::string_view service, std::string_view instance,
                      std::string_view host) {
  if (encoded_.empty()) return;
  std::string head;
  std::string scope;
  {
    pbf_writer resource(head);
    add_attribute(resource, field::resource_attributes, "service.name", service);
    add_attribute(resource, field::resource_attributes, "service.instance.id", instance);
    add_attribute(resource, field::resource_attributes, "host.name", host);
    pbf_writer scope_logs(scope);
    pbf_writer named(scope_logs, field::scope_logs_scope);
    add_text(named, field::scope_name, "pillion");
    add_text(named, field::scope_version, version());
  }
  pbf_writer request(body);
  pbf_writer resource_logs(request, field::request_resource_logs);
  resource_logs.add_message(field::logs_resource, head);
  resource_logs.add_bytes_vectored(field::logs_scope_logs, scope, encoded_);
  encoded_.clear();
}

http::Request export_request(const Url& url, config::Headers headers, std::string body) {
  headers.emplace_back("Content-Type", "application/x-protobuf");
  return {.method = "POST",
          .target = url.target,
          .headers = std::move(headers),
          .body = std::move(body),
          .timeout = request_timeout,
          .response_limit = std::size_t{1} << 20U};
}

}  // namespace pillion::otlp
