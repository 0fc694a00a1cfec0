#include "daemon/transport/amqp/methods.h"

#include "daemon/model/argument_names.h"
#include "daemon/wire/field_table.h"

namespace sidehare::amqp {
namespace {

template <typename Struct>
Method Encode(amqp_method_number_t id, Struct arguments) {
  return EncodeMethod(id, &arguments);
}

template <typename Struct>
Method EncodeBinding(amqp_method_number_t id, Struct method,
                     const v1::Binding& binding) {
  Pool pool;
  method.routing_key = AsBytes(binding.key());
  method.arguments = ToFieldTable(binding.arguments(), pool);
  return Encode(id, method);
}

}  // namespace

Method DeclareExchange(const v1::Exchange& exchange) {
  Pool pool;
  return Encode<amqp_exchange_declare_t>(
      AMQP_EXCHANGE_DECLARE_METHOD,
      {.exchange = AsBytes(exchange.name()),
       .type = AsBytes(exchange.type()),
       .durable = exchange.durable(),
       .auto_delete = exchange.auto_delete(),
       .internal = exchange.internal(),
       .arguments = ToFieldTable(exchange.arguments(), pool)});
}

Method CheckExchange(absl::string_view name) {
  return Encode<amqp_exchange_declare_t>(
      AMQP_EXCHANGE_DECLARE_METHOD, {.exchange = AsBytes(name), .passive = 1});
}

Method DeleteExchange(absl::string_view name, bool force) {
  return Encode<amqp_exchange_delete_t>(
      AMQP_EXCHANGE_DELETE_METHOD,
      {.exchange = AsBytes(name), .if_unused = !force});
}

Method DeclareQueue(const v1::Queue& queue) {
  Arguments arguments = queue.arguments();
  if (!queue.type().empty()) {
    arguments[kQueueType].set_string_value(queue.type());
  }
  Pool pool;
  return Encode<amqp_queue_declare_t>(
      AMQP_QUEUE_DECLARE_METHOD,
      {.queue = AsBytes(queue.name()),
       .durable = queue.has_durable() ? queue.durable() : !queue.exclusive(),
       .exclusive = queue.exclusive(),
       .auto_delete = queue.auto_delete(),
       .arguments = ToFieldTable(arguments, pool)});
}

Method CheckQueue(absl::string_view name) {
  return Encode<amqp_queue_declare_t>(AMQP_QUEUE_DECLARE_METHOD,
                                      {.queue = AsBytes(name), .passive = 1});
}

Method DeleteQueue(absl::string_view name) {
  return Encode<amqp_queue_delete_t>(AMQP_QUEUE_DELETE_METHOD,
                                     {.queue = AsBytes(name)});
}

Method PurgeQueue(absl::string_view name) {
  return Encode<amqp_queue_purge_t>(AMQP_QUEUE_PURGE_METHOD,
                                    {.queue = AsBytes(name)});
}

Method BindQueue(absl::string_view queue, const v1::Binding& binding) {
  return EncodeBinding<amqp_queue_bind_t>(
      AMQP_QUEUE_BIND_METHOD,
      {.queue = AsBytes(queue), .exchange = AsBytes(binding.exchange())},
      binding);
}

Method UnbindQueue(absl::string_view queue, const v1::Binding& binding) {
  return EncodeBinding<amqp_queue_unbind_t>(
      AMQP_QUEUE_UNBIND_METHOD,
      {.queue = AsBytes(queue), .exchange = AsBytes(binding.exchange())},
      binding);
}

Method BindExchange(absl::string_view exchange, const v1::Binding& binding) {
  return EncodeBinding<amqp_exchange_bind_t>(
      AMQP_EXCHANGE_BIND_METHOD,
      {.destination = AsBytes(exchange), .source = AsBytes(binding.exchange())},
      binding);
}

Method UnbindExchange(absl::string_view exchange, const v1::Binding& binding) {
  return EncodeBinding<amqp_exchange_unbind_t>(
      AMQP_EXCHANGE_UNBIND_METHOD,
      {.destination = AsBytes(exchange), .source = AsBytes(binding.exchange())},
      binding);
}

Method SelectConfirms() {
  return Encode<amqp_confirm_select_t>(AMQP_CONFIRM_SELECT_METHOD, {});
}

Method SetPrefetch(uint32_t prefetch) {
  return Encode<amqp_basic_qos_t>(
      AMQP_BASIC_QOS_METHOD,
      {.prefetch_count = static_cast<uint16_t>(prefetch)});
}

Method Consume(absl::string_view queue, absl::string_view tag, bool no_ack,
               bool exclusive, const Arguments& arguments) {
  Pool pool;
  return Encode<amqp_basic_consume_t>(
      AMQP_BASIC_CONSUME_METHOD, {.queue = AsBytes(queue),
                                  .consumer_tag = AsBytes(tag),
                                  .no_ack = no_ack,
                                  .exclusive = exclusive,
                                  .arguments = ToFieldTable(arguments, pool)});
}

Method CancelConsumer(absl::string_view tag) {
  return Encode<amqp_basic_cancel_t>(AMQP_BASIC_CANCEL_METHOD,
                                     {.consumer_tag = AsBytes(tag)});
}

}  // namespace sidehare::amqp
